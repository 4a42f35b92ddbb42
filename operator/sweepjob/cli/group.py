"""Gathers the commands, and turns their errors into messages."""

import logging
import sys
from pathlib import Path
from typing import Any

import click

from sweepjob.cli import comparing, completion, controls, manifests, moving, pictures, replaying, views
from sweepjob.errors import ManifestError, SweepError


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(f"warning: {record.getMessage()}", err=True)


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """As with kubectl, the cluster's options may also come before the command."""
        start = 0
        while start < len(args) and args[start].partition("=")[0] in ("-n", "--namespace", "--context", "--kubeconfig"):
            start += 1 if "=" in args[start] else 2
        return super().parse_args(ctx, [*args[start : start + 1], *args[:start], *args[start + 1 :]])

    def main(self, *args: Any, **options: Any) -> Any:
        if Path(sys.argv[0]).name == "kubectl-sweep":
            options.setdefault("prog_name", "kubectl sweep")
        return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        logger, notices = logging.getLogger("sweepjob"), _Notices(logging.WARNING)
        logger.addHandler(notices)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ManifestError, SweepError, OSError) as error:
            for line in str(error).splitlines():
                click.echo(f"error: {line}", err=True)
            ctx.exit(1)
        except KeyboardInterrupt:
            ctx.exit(130)
        finally:
            logger.removeHandler(notices)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="sweepjob")
def main() -> None:
    """Hyperparameter sweeps, on Kubernetes or on this machine."""


for command in (
    *(manifests.run, manifests.submit, manifests.validate, manifests.convert),
    *(views.list_, views.watch, views.wait, views.trials, views.best, views.logs, views.download),
    *(controls.retry, moving.rerun, moving.export, moving.import_),
    *(pictures.dashboard, pictures.report, comparing.compare, replaying.replay),
    *(controls.suspend, controls.resume, controls.stop, controls.cancel, controls.delete, completion.completion),
):
    main.add_command(command)
