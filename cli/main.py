"""The `eks-platform` command. Each subcommand imports what it needs, so that the others start quickly."""

import contextlib
import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from . import output
from .commands.console import clean_up_on_signals, exit_on_error, fail, log, log_stage

app = typer.Typer(
    help="Build and run a secure Amazon EKS cluster from one Pulumi stack file.\n\n"
    "Start a project with `init`. Then, in its folder, edit Pulumi.dev.yaml, validate it with `check`, "
    "see the plan with `preview`, and deploy it with `up`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Plain help is wrapped to the terminal, and keeps the backticks around commands.
)
access = typer.Typer(
    help="Migrate from aws-auth to EKS access entries, and audit them.",
    no_args_is_help=True,
)
app.add_typer(access, name="access")


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


class PreviewFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    SARIF = "sarif"


Stack = Annotated[
    str,
    typer.Option("--stack", "-s", metavar="NAME", help="Use this stack, whose file is Pulumi.NAME.yaml."),
]
DeployedStack = Annotated[
    str,
    typer.Option("--stack", "-s", metavar="NAME", help="Use this stack, as `pulumi stack ls` names it."),
]
Pack = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Use the policy pack in this folder instead of the one in policies/."),
]
OutputFormat = Annotated[
    Format, typer.Option(help="Print the result in this format. Markdown suits a CI job's summary.")
]


def _print_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        typer.echo(f"eks-platform {version('eks-platform')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def check(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH",
            help="Check these stack files, or every stack of the projects in these folders. "
            "The default is the current folder.",
        ),
    ] = None,
    stack: Annotated[
        str | None,
        typer.Option("--stack", "-s", metavar="NAME", help="Check only this stack, and not every one."),
    ] = None,
) -> None:
    """Validate the stack files, quickly and offline.

    It checks every setting, and that the pods fit the nodes and the subnets. It needs no Pulumi CLI,
    credentials or network. Only `preview` runs your own code, the policy pack and the change guard, which
    refuses destructive changes to a deployed stack.

    The exit code is 0 if every file is acceptable, 1 if one is refused, and 2 on a usage or setup error.
    """
    from .commands.check import check as validate
    from .report.report import printable

    with exit_on_error():
        lines, exit_code = validate(paths or [Path.cwd()], stack)
    typer.echo(printable("\n".join(lines)))
    raise typer.Exit(exit_code)


@app.command()
def preview(
    stack: Stack = "dev",
    base: Annotated[
        str | None,
        typer.Option(
            metavar="GIT_REV",
            help="Treat this Git revision as deployed, and show what changes from it. "
            "Without it, the plan is that of a first deployment.",
        ),
    ] = None,
    format: Annotated[
        PreviewFormat,
        typer.Option(
            help="Print the report in this format. Markdown suits a pull request comment, "
            "and SARIF is for code scanning."
        ),
    ] = PreviewFormat.TEXT,
    policy_pack: Pack = None,
    advisory: Annotated[
        bool,
        typer.Option("--advisory", help="Report policy violations, but do not refuse the plan for them."),
    ] = False,
    show_all: Annotated[
        bool, typer.Option("--all", help="List every resource that changes, and shorten no section.")
    ] = False,
) -> None:
    """Plan a deployment offline, and check it against the policies.

    It runs your program on the real Pulumi engine, with mock AWS and Kubernetes providers. It therefore
    needs no credentials, and changes nothing.

    The exit code is 0 if the plan is acceptable, 1 if it is refused, and 2 on a usage or setup error.
    """
    from rich.console import Console

    from .commands.preview import preview as plan
    from .commands.progress import progress
    from .report.json_format import as_json
    from .report.markdown_format import as_markdown
    from .report.report import OFFLINE
    from .report.sarif_format import as_sarif
    from .report.text_format import as_text

    clean_up_on_signals()
    with progress() as (stage, count):
        report = plan(Path.cwd(), stack, base, policy_pack, stage, count, advisory)
    report.show_all = show_all

    if format is PreviewFormat.JSON:
        log("\n".join([OFFLINE, *report.remarks]))
        typer.echo(as_json(report))
    elif format is PreviewFormat.SARIF:
        summary = f"{report.verdict}: {report.summary}."
        log("\n".join([OFFLINE, *report.remarks, *report.outcome.errors, summary]))
        typer.echo(as_sarif(report))
    elif format is PreviewFormat.MARKDOWN:
        typer.echo(as_markdown(report))
    elif report.exit_code == 2 and not report.outcome.steps:
        fail("\n".join(report.outcome.errors))
    else:
        Console(soft_wrap=True).print(as_text(report))
    raise typer.Exit(report.exit_code)


@app.command()
def baseline(
    stack: Stack = "dev",
    days: Annotated[
        int, typer.Option(min=1, max=3650, help="Let the new exemptions expire after this many days.")
    ] = 90,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Record this text as the reason for each new exemption.")
    ] = "It was there before the rule was adopted.",
    policy_pack: Pack = None,
) -> None:
    """Exempt the current policy violations for a limited time.

    Use it to adopt the policy pack in an existing project. It adds each mandatory violation to the stack's
    exemption file, so that only new violations are refused. If the project has no pack, it creates one.

    The exit code is 0 if the plan is now acceptable. It is 1 if the stack file is refused, an exemption
    has expired or a violation cannot be exempted, and 2 on a usage or setup error.
    """
    from datetime import UTC, datetime, timedelta

    from .commands.baseline import baseline as adopt
    from .commands.progress import progress
    from .report.report import printable

    if not (reason := " ".join(printable(reason).split())):
        fail("--reason is empty. Say why the violations are acceptable for now.")
    expires = datetime.now(UTC).date() + timedelta(days)
    clean_up_on_signals()
    with exit_on_error("\nNothing was written."), progress() as (stage, count):
        result = adopt(Path.cwd(), stack, policy_pack, expires, reason, stage, count)
    for note in result.notes:
        log(note)
    typer.echo(printable("\n".join(result.lines())))
    raise typer.Exit(1 if result.is_still_refused else 0)


@app.command()
def charts(stack: Stack = "dev") -> None:
    """Download the Helm charts that the stack installs.

    The policy pack renders the downloaded charts, and checks the Kubernetes objects in them. Without a
    chart, it can check only the release's values. `up` downloads the charts by itself.

    The exit code is 0 if every chart is available, 1 if the stack file is refused, and 2 if a download
    fails or on a usage or setup error.
    """
    from .commands.charts import DOWNLOAD_FAILED, charts_in, download
    from .offline.run import preview_without_pack

    clean_up_on_signals()
    with exit_on_error():
        plan = preview_without_pack(Path.cwd(), stack, log)
        if plan.exit_code:
            fail("\n".join(plan.errors), 2 if plan.broken else 1)
        if failures := download(charts_in(plan), Path.cwd(), log):
            fail("\n  ".join([DOWNLOAD_FAILED, *(f"{chart}: {why}" for chart, why in failures.items())]))


@app.command()
def up(
    stack: DeployedStack,
    policy_pack: Pack = None,
    without_charts: Annotated[
        bool,
        typer.Option(
            "--without-charts",
            help="Deploy even if the platform's Helm charts cannot be downloaded. "
            "The policy pack then checks only their values.",
        ),
    ] = False,
    flags: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="-- PULUMI FLAGS",
            help="Everything after `--` is passed to `pulumi up`, such as `--yes` or `--diff`.",
        ),
    ] = None,
) -> None:
    """Deploy a stack to AWS, with the policy pack enforced.

    It downloads the Helm charts, repairs the state if the last update failed, and then runs `pulumi up`,
    which always previews first. It uses your AWS credentials and your Pulumi backend.

    The exit code is 0 if the stack is deployed, 1 if the update is refused or fails, and 2 on a usage or
    setup error.
    """
    from .commands.up import up as deploy

    clean_up_on_signals()
    with exit_on_error():
        raise typer.Exit(deploy(Path.cwd(), stack, policy_pack, not without_charts, flags or [], log))


@app.command()
def status(
    stack: DeployedStack = "dev",
    probe: Annotated[
        bool,
        typer.Option(
            "--probe",
            help="Also test that authentication and admission policies allow and deny what they should. "
            "This creates short-lived Jobs and other test objects, sends dry-run requests, and cleans up.",
        ),
    ] = False,
    format: OutputFormat = Format.TEXT,
    timeout: Annotated[
        int,
        typer.Option(
            min=1,
            max=600,
            metavar="SECONDS",
            help="Wait this long for answers, and report a check that has none by then as unknown.",
        ),
    ] = 60,
) -> None:
    """Check the health of a deployed stack, and explain each fault.

    It reads the Pulumi state, AWS and the Kubernetes API with your credentials. Without `--probe` it
    changes nothing.

    The exit code is 0 if the stack is healthy, 1 if it has a fault, and 2 if a check got no answer or on a
    usage or setup error.
    """
    from .commands.pulumi_cli import PulumiCli
    from .commands.status.formats import as_json, as_markdown, as_text
    from .commands.status.run import status as examine
    from .tools import pulumi_folder

    clean_up_on_signals()
    with exit_on_error():
        result = examine(PulumiCli(pulumi_folder(log_stage), stack), probe, timeout, log_stage)
    typer.echo({Format.TEXT: as_text, Format.MARKDOWN: as_markdown, Format.JSON: as_json}[format](result))
    raise typer.Exit(result.diagnosis.exit_code)


@app.command()
def recover(stack: DeployedStack) -> None:
    """Repair the Pulumi state after a failed or interrupted update.

    It checks that your credentials are for the stack's AWS account, and then refreshes each AWS resource
    whose last operation did not finish. It changes the state, and nothing in AWS. `up` does this by itself.

    The exit code is 0 if the state is repaired or needs no repair, 1 if the refresh fails, and 2 on a usage
    or setup error.
    """
    from .commands.pulumi_cli import PulumiCli
    from .commands.recover import recover as refresh
    from .tools import pulumi_folder

    with exit_on_error():
        raise typer.Exit(refresh(PulumiCli(pulumi_folder(log), stack), log))


@app.command()
def init(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="Write the project to this folder, which is created if needed."),
    ],
    github: Annotated[
        bool,
        typer.Option(
            "--github",
            help="Also write GitHub Actions workflows, a Makefile, and a bootstrap project that creates "
            "their state bucket and IAM roles. In an existing project, only these are added.",
        ),
    ] = False,
) -> None:
    """Create a Pulumi project that uses eks-platform.

    The project has a program, a dev stack file and a policy pack. If any of the files already exists,
    nothing is written.
    """
    from .commands.scaffold import UNKNOWN_SOURCE, github_warnings, requirement, write_project

    with exit_on_error():
        written = write_project(folder, github)
    typer.echo("\n".join([f"Wrote these files to {folder}:", *(f"  {path}" for path in written)]))
    if github:
        for warning in github_warnings(folder):
            typer.echo(f"\n{warning}")
    elif requirement() == UNKNOWN_SOURCE:
        typer.echo("\nBefore you deploy, say in requirements.txt where pip can get eks-platform.")
    typer.echo(f"\nNext: cd {shlex.quote(str(folder))} && eks-platform preview")


@app.command()
def pulumi_path() -> None:
    """Print the folder that holds the Pulumi CLI.

    If no recent enough Pulumi CLI is on PATH, it first installs one from conda-forge into your cache folder.
    """
    from .tools import pulumi_folder

    with exit_on_error():
        typer.echo(pulumi_folder(log_stage))


@access.command("import")
def access_import(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="Read the aws-auth ConfigMap from this YAML or JSON file. Pass `-` for standard input.",
        ),
    ],
    iam: Annotated[
        bool | None,
        typer.Option(
            "--iam/--no-iam",
            help="Always or never look up each role's path in IAM, which aws-auth leaves out of its ARN. "
            "By default, the paths are looked up if you have AWS credentials.",
        ),
    ] = None,
) -> None:
    """Convert an aws-auth ConfigMap to EKS access entries.

    It prints an `access:` list that grants the same permissions. Paste that under `eks-platform:cluster`.

    The exit code is 0 if everything was converted, 1 if standard error lists mappings that you must review,
    and 2 on a usage or setup error.
    """
    from .commands.access import aws_auth, importing

    with exit_on_error():
        imported = importing.run(aws_auth.read(file), iam)
    typer.echo(imported.as_yaml(), nl=False)
    typer.echo(imported.remarks(), err=True)
    raise typer.Exit(1 if imported.open else 0)


@access.command("audit")
def access_audit(
    stack: Stack = "dev",
    aws_auth: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Read the aws-auth ConfigMap from this file, and also report who would lose access "
            "once the cluster stops using it.",
        ),
    ] = None,
    format: OutputFormat = Format.TEXT,
) -> None:
    """Compare the cluster's access entries with the declared ones.

    It reads EKS and IAM with your AWS credentials, and changes nothing.

    The exit code is 0 if they match, 1 if they differ or someone would lose access, and 2 on a usage or
    setup error.
    """
    from .commands.access.audit import run
    from .commands.access.audit_formats import as_json, as_markdown, as_text

    clean_up_on_signals()
    audit = run(Path.cwd(), stack, aws_auth, log_stage)
    if audit.error and format is Format.TEXT:
        fail(str(audit.error), audit.exit_code)
    typer.echo({Format.TEXT: as_text, Format.MARKDOWN: as_markdown, Format.JSON: as_json}[format](audit))
    raise typer.Exit(audit.exit_code)


def main() -> None:
    try:
        output.install()
        try:
            app()
        finally:
            sys.stdout.flush()
    except (output.OutputFailed, OSError) as error:
        prefix = "The output could not be written: " if isinstance(error, output.OutputFailed) else ""
        with contextlib.suppress(output.OutputFailed, OSError):
            typer.echo(f"error: {prefix}{error}.", err=True)
        sys.exit(2)
