/* Starts a trainer inside its own image, which may have no shell, no Python and any C library. So it is linked
 * statically.
 *
 *     sweepjob-start [--courier PYTHON SETTINGS GRACE] FOLDER MESSAGE_FILE PIPE COMMAND...
 *
 * FOLDER goes at the end of PYTHONPATH, which only a process in the container can read. With no courier and an empty
 * PIPE, this process then becomes the command. Otherwise it stays as the command's parent, and passes on signals and the
 * exit code. A command that cannot start is explained in MESSAGE_FILE, with exit code 128.
 *
 * The command's output is copied to PIPE, a named pipe. The courier, sweepjob/files/__main__.py, starts before the
 * command and is waited for after it. The pod's grace period includes that time, so here the command is killed GRACE
 * seconds after SIGTERM.
 */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    START_ERROR = 128, /* As container runtimes have it. */
    SIGNALLED = 128,
    NO_CHECKPOINT = 3, /* The courier's exit code. */
    STREAMS = 2,
    PIPE_BYTES = 1024 * 1024,
    SIDECAR_WAIT_MILLISECONDS = 120 * 1000,
    RETRY_MILLISECONDS = 10,
};

/* What sweepjob/metrics/printout.py reads from the named pipe. Only `length` bytes of the text are sent. */
struct piece {
    uint16_t stream;
    uint16_t length;
    char text[32 * 1024];
};

static const char *message_file;
static volatile sig_atomic_t trainer, is_terminating;
static unsigned grace_seconds;
static pid_t courier;
static int sidecar = -1, to_courier = -1;

static void fail(const char *action, const char *subject) {
    const char *cause = strerror(errno);
    const int targets[] = {STDERR_FILENO, open(message_file, O_WRONLY | O_TRUNC)};
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        dprintf(targets[i], "sweepjob-start: cannot %s \"%s\": %s\n", action, subject, cause);
    }
    _exit(START_ERROR);
}

static void extend_python_path(const char *folder) {
    const char *own = getenv("PYTHONPATH");
    own = own ? own : "";
    char *whole;
    if (asprintf(&whole, "%s%s%s", own, *own ? ":" : "", folder) < 0 || setenv("PYTHONPATH", whole, 1) < 0) {
        fail("set", "PYTHONPATH");
    }
    free(whole);
}

/* Only here can it be seen whether `envFrom` has brought a key, without which an online `wandb.init` fails. */
static void keep_wandb_offline_without_key(void) {
    const char *const credentials[] = {"WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE", "NETRC"};
    for (size_t i = 0; i < sizeof credentials / sizeof *credentials; i++) {
        const char *value = getenv(credentials[i]);
        if (value && *value) {
            return;
        }
    }
    if (getenv("SWEEP_WANDB_MAY_LACK_KEY")) {
        setenv("WANDB_MODE", "offline", 0);
    }
}

static void become(char **command) {
    execvp(command[0], command);
    fail("run", command[0]);
}

/* A pipe keeps nothing that is written before its reader comes. */
static void await_sidecar(const char *path) {
    for (int waited = 0; (sidecar = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0; waited += RETRY_MILLISECONDS) {
        if (errno != ENXIO || waited >= SIDECAR_WAIT_MILLISECONDS) {
            fail("reach the sidecar through", path);
        }
        poll(NULL, 0, RETRY_MILLISECONDS);
    }
    fcntl(sidecar, F_SETFL, 0);
    fcntl(sidecar, F_SETPIPE_SZ, PIPE_BYTES);
}

static int await_exit(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
}

/* It sends a byte once the trainer may start. If it merely breaks, the trainer runs without it. */
static void start_courier(char *python, char *settings) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 || (courier = fork()) < 0) {
        fail("run", python);
    }
    if (courier == 0) {
        dup2(ends[1], STDIN_FILENO);
        /* The sidecar may still be copying it. */
        for (int waited = 0; access(python, F_OK) < 0 && waited < SIDECAR_WAIT_MILLISECONDS; waited += RETRY_MILLISECONDS) {
            poll(NULL, 0, RETRY_MILLISECONDS);
        }
        unsetenv("LD_PRELOAD"); /* It would name a library for the image's C library, not for ours. */
        execv(python, (char *[]){python, "-I", "-m", "sweepjob.files", settings, NULL});
        perror(python);
        _exit(START_ERROR);
    }
    close(ends[1]);
    char ready;
    if (read(to_courier = ends[0], &ready, 1) < 1) {
        const int status = await_exit(courier);
        courier = 0;
        if (WIFEXITED(status) && WEXITSTATUS(status) == NO_CHECKPOINT) {
            errno = EIO;
            fail("restore", "the checkpoint");
        }
    }
}

static void await_courier(char has_failed) {
    send(to_courier, &has_failed, 1, MSG_NOSIGNAL);
    await_exit(courier);
}

/* Waits for a slow reader, and gives up on one that is gone. */
static void write_all(int target, const char *bytes, size_t length) {
    while (length > 0) {
        const ssize_t written = write(target, bytes, length);
        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno != EINTR) {
            return;
        }
    }
}

/* Gives the number of bytes copied, which is 0 at the stream's end. */
static int copy_piece(int stream, int source) {
    static struct piece piece;
    const ssize_t length = read(source, piece.text, sizeof piece.text);
    if (length <= 0) {
        return 0;
    }
    piece.stream = (uint16_t)stream;
    piece.length = (uint16_t)length;
    write_all(STDOUT_FILENO + stream, piece.text, piece.length);
    write_all(sidecar, (const char *)&piece, sizeof piece - sizeof piece.text + piece.length);
    return piece.length;
}

/* Takes only what is there now: a process that the trainer left behind may never stop writing. */
static void copy_rest(int stream, int source) {
    int waiting = 0;
    ioctl(source, FIONREAD, &waiting);
    for (int copied = 1; waiting > 0 && copied > 0; waiting -= copied) {
        copied = copy_piece(stream, source);
    }
}

static void pass_on(int number) {
    const int saved = errno;
    if (trainer && number == SIGALRM && is_terminating) {
        kill(-trainer, SIGKILL);
    } else if (trainer && number != SIGCHLD) {
        kill(trainer, number);
    }
    if (number == SIGTERM && grace_seconds && !is_terminating) {
        is_terminating = 1;
        alarm(grace_seconds);
    }
    errno = saved;
}

/* SIGCHLD stays blocked outside `ppoll`, so the trainer's end cannot slip in before the wait. */
static void pass_signals_on(void) {
    const struct sigaction action = {.sa_handler = pass_on, .sa_flags = SA_RESTART};
    for (int number = 1; number < NSIG; number++) {
        const int is_own_fault = number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
        if (!is_own_fault) {
            sigaction(number, &action, NULL);
        }
    }
    signal(SIGPIPE, SIG_IGN);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static void start_trainer(char **command, struct pollfd outputs[STREAMS]) {
    int pipes[STREAMS][2];
    sigset_t all, original;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &original);
    if (pipe2(pipes[0], O_CLOEXEC) < 0 || pipe2(pipes[1], O_CLOEXEC) < 0 || (trainer = fork()) < 0) {
        fail("run", command[0]);
    }
    if (trainer == 0) {
        setsid(); /* A container's command leads a session, and a signal to its group must not come twice. */
        for (int stream = 0; stream < STREAMS && sidecar >= 0; stream++) {
            dup2(pipes[stream][1], STDOUT_FILENO + stream);
        }
        sigprocmask(SIG_SETMASK, &original, NULL);
        become(command);
    }
    for (int stream = 0; stream < STREAMS; stream++) {
        close(pipes[stream][1]);
        outputs[stream] = (struct pollfd){.fd = pipes[stream][0], .events = POLLIN};
    }
    pass_signals_on();
}

static int supervise(char **command) {
    struct pollfd outputs[STREAMS];
    start_trainer(command, outputs);
    sigset_t none;
    sigemptyset(&none);
    int status;
    while (waitpid(trainer, &status, WNOHANG) == 0) {
        if (ppoll(outputs, STREAMS, NULL, &none) <= 0) {
            continue;
        }
        for (int stream = 0; stream < STREAMS; stream++) {
            if (outputs[stream].revents && copy_piece(stream, outputs[stream].fd) == 0) {
                outputs[stream].fd = -1;
            }
        }
    }
    const pid_t group = trainer;
    trainer = 0;
    for (int stream = 0; stream < STREAMS; stream++) {
        copy_rest(stream, outputs[stream].fd);
    }
    if (courier) {
        kill(-group, SIGKILL); /* What the trainer left behind must not write while its files are saved. */
        await_courier(status != 0);
    }
    return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

int main(int count, char **words) {
    char **errand = count > 4 && strcmp(words[1], "--courier") == 0 ? words + 2 : NULL;
    if (errand) {
        words += 4;
        count -= 4;
    }
    if (count < 5) {
        fputs("usage: sweepjob-start [--courier PYTHON SETTINGS GRACE] FOLDER MESSAGE_FILE PIPE COMMAND...\n", stderr);
        return START_ERROR;
    }
    const char *folder = words[1], *pipe_path = words[3];
    char **command = words + 4;
    message_file = words[2];
    if (errand) {
        grace_seconds = (unsigned)atoi(errand[2]);
        start_courier(errand[0], errand[1]);
    }
    extend_python_path(folder);
    keep_wandb_offline_without_key();
    if (*pipe_path) {
        await_sidecar(pipe_path);
    } else if (!errand) {
        become(command);
    }
    return supervise(command);
}
