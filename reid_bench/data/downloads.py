"""The public files that go with a dataset, kept in the cache. Only `fetch` uses the network."""

from pathlib import Path
from textwrap import shorten
from urllib.parse import urlsplit

from reid_bench.contracts import UserError
from reid_bench.contracts.data import Download
from reid_bench.data.fingerprint import file_digest
from reid_bench.progress import log
from reid_bench.storage import cache_folder, writing


def cached_path(download: Download) -> Path:
    """Where the file lies once it is fetched. Each version of it has a folder of its own."""
    name = Path(urlsplit(download.url).path).name or "file"
    return cache_folder() / "downloads" / download.sha256[:16].lower() / name


def downloaded(download: Download, dataset: str) -> Path | None:
    """Returns the cached file and says that it is used, or returns None if it has not been fetched."""
    if not (path := cached_path(download)).is_file():
        return None
    if file_digest(path) != download.sha256[:16].lower():
        raise UserError(f"{path} is damaged. Run `reid-bench download {dataset}` again.")
    log.info("%s: using %s from the download in %s", dataset, download.holds, path)
    return path


def fetch(download: Download) -> bool:
    """Puts the file in the cache, whole or not at all. Returns False if it was there already."""
    import pooch

    path = cached_path(download)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file() and pooch.file_hash(path) == download.sha256.lower():
            return False
    log.info("fetching %s from %s", download.holds, download.url)
    pooch.get_logger().setLevel("WARNING")
    by_hand = f"or fetch {download.url} elsewhere and save it as {path}"
    try:
        pooch.retrieve(
            download.url,
            f"sha256:{download.sha256}",
            path.name,
            path.parent,
            downloader=pooch.HTTPDownloader(chunk_size=2**20),
        )
        path.chmod(path.parent.stat().st_mode & 0o666)  # pooch makes it private, but a cache may be shared
    except OSError as error:
        if error.errno:  # of the disk: requests' own errors have no number
            with writing(path):
                raise
        raise UserError(
            f"cannot fetch {download.holds} ({shorten(str(error), 300)}). Check the connection and repeat "
            f"the command, {by_hand}."
        ) from error
    except ValueError as error:
        raise UserError(
            f"the file that arrived for {download.holds} does not have the SHA-256 {download.sha256}, so it "
            f"was not kept. A proxy or a login page may have answered. Repeat the command, {by_hand}."
        ) from error
    return True
