"""The commands that take a manifest file."""

from pathlib import Path
from typing import BinaryIO

import click

from sweepjob.cli.options import cluster_options, manifest_argument, output_option
from sweepjob.cli.outcomes import follow, run_here
from sweepjob.cli.printing import print_data, print_notes
from sweepjob.errors import ManifestError
lazy from sweepjob import convert as conversions
lazy from sweepjob.cli.sample_log import print_curve
lazy from sweepjob.client import Scope, submitting
lazy from sweepjob.client.checking import image_problems, reviewed
lazy from sweepjob.local.manifests import load_for_run
lazy from sweepjob.manifest.admission import check_new_sweep, cluster_problems
lazy from sweepjob.manifest.documents import ManifestFile, load_sweep, source_name
lazy from sweepjob.manifest.parsing import parse_sweep


@click.command()
@manifest_argument
@click.option("--restart", is_flag=True, help="Delete the stored sweep of this name, outputs included, and start over.")
@output_option()
def run(file: str, restart: bool, output: str | None) -> None:
    """Run a sweep on this machine, with no cluster.

    Trials are processes started in the manifest's folder, and results are kept there under .sweepjob/. After Ctrl-C,
    or with a raised limit or an edited search space, running it again continues. Exits like `wait`.
    """
    job, folder = load_for_run(file, restart=restart)
    run_here(reviewed(job), folder, restart=restart, output=output)


@click.command()
@manifest_argument
@click.option("--code", type=click.Path(path_type=Path), metavar="DIR", help="Start trials in a copy of this folder.")
@click.option("-w", "--watch", is_flag=True, help="Follow the sweep to its end, as `watch` does.")
@cluster_options
def submit(file: str, code: Path | None, watch: bool, scope: Scope) -> None:
    """Start a sweep on the cluster, or edit the one of that name."""
    read = ManifestFile(file)
    manifest = read.sweep()
    job = parse_sweep(manifest, complete=True)
    read.check_keys()
    reviewed(job)
    if len(read.objects) > 1:
        print_notes("warning", [(source_name(file), "only the SweepJob is sent: `kubectl apply` sends every object")])
    sweep = submitting.submit(manifest, scope, code)
    click.echo(f"{sweep.name} submitted to {sweep.location}")
    if watch:
        follow(sweep)


@click.command()
@manifest_argument
@click.option("--log", type=click.File("rb"), metavar="SAMPLE", help="Print the curve that this log would give.")
@click.option("--cluster", is_flag=True, help="Also refuse what could run only on this machine.")
def validate(file: str, log: BinaryIO | None, cluster: bool) -> None:
    """Check the manifest of a new sweep, and warn of likely mistakes."""
    job = reviewed(load_sweep(file))
    check_new_sweep(job.spec, on_cluster=False)
    obstacles = [*image_problems(job.spec), *cluster_problems(job.spec)]
    if cluster and obstacles:
        raise ManifestError(*obstacles)
    print_notes(
        "warning", [(path, f"{advice}. As it is, only `sweepjob run` can run it") for path, advice in obstacles]
    )
    if log:
        print_curve(job.spec, log)
    click.echo(f"{source_name(file)}: the sweep {job.metadata.name!r} is valid", err=log is not None)


@click.command()
@manifest_argument
@click.option("--image", metavar="IMAGE", help="The trainer's image, if the file names none that a cluster can pull.")
@click.option("--command", metavar="COMMAND", help="What each trial runs, for a W&B sweep that names no program.")
def convert(file: str, image: str | None, command: str | None) -> None:
    """Turn an Azure ML, Katib or W&B sweep into a manifest.

    The manifest goes to standard output. Whatever was dropped or approximated is noted on standard error.
    """
    conversion = conversions.convert(file, image, command)
    print_data(conversion.manifest, "yaml")
    print_notes("note", conversion.notes)
