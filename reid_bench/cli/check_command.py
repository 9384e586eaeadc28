import typer

from reid_bench.cli import options


def command(
    dataset: options.DatasetName = "synthetic",
    root: options.Root = None,
    attributes: options.Attributes = None,
    masks: options.Masks = None,
    plugin: options.Plugins = None,
) -> None:
    """Count a dataset's images and name its faults."""
    from reid_bench.api import DataSpec, check

    checked = check(DataSpec(dataset, root, attributes=attributes, masks=masks), plugin or ())
    print(checked)
    if checked.faults:
        raise typer.Exit(1)
