"""Forks a keeper and a trial for each request, after loading what earlier trials have taught."""

import gc
import json
import os
import socket
import sys
from contextlib import suppress

from sweepjob_keeper import fork_trainer

from . import ending, script, traces
from .chance import Chance
from .guard import Guard
from .library import Library
from .notebook import Declined, Lesson, Notebook, Settings
from .opening import opening_lessons
from .origins import Origins
from .teaching import Teacher
from .variables import assign, changes_to


def main() -> None:
    settings = Settings(*json.loads(sys.argv[1]))
    os.set_inheritable(settings.notebook, False)
    traces.ARGUMENTS.append(settings.target[0])
    sys.argv = traces.ARGUMENTS
    notebook, origins, chance = Notebook(settings.notebook), Origins(settings.target), Chance()
    library = Library(settings, notebook, origins, chance)
    for lesson in opening_lessons(settings.target, origins):
        if not library.learn(lesson):
            break
    _fork_for_each_request(library, notebook, chance)

    request = fork_trainer()
    assign(changes_to(request.environment) | library.written)
    guard = Guard(library, notebook)
    script.enter(request.folder, request.command, settings.target)
    chance.reseed()
    guard.begin()
    sys.meta_path.insert(0, Teacher(notebook, origins, library, chance))
    ending.leave(script.run(settings.target), origins)


def _fork_for_each_request(library: Library, notebook: Notebook, chance: Chance) -> None:
    """Returns in each new process, with the request's descriptors as its standard input and output."""
    with socket.socket(fileno=os.dup(0)) as requests:
        with open(os.devnull) as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), 0)
        # Loading waits for a request, whose trial would have had to import the same. So no work is wasted.
        while requests.recv(1, socket.MSG_PEEK):
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            for entry in notebook.news():
                if isinstance(entry, Lesson):
                    library.learn(entry)
                elif isinstance(entry, Declined):
                    library.declined.add(entry.package)
            chance.find_generators()
            ending.disown_finalizers()
            sys.stdout.flush()
            sys.stderr.flush()
            gc.freeze()  # Or each trial's first collection would copy every page.
            descriptors = socket.recv_fds(requests, 1, 2)[1]
            is_child = not os.fork()
            for stream, descriptor in enumerate(descriptors):
                if is_child:
                    os.dup2(descriptor, stream)
                os.close(descriptor)
            if is_child:
                return
    os._exit(0)
