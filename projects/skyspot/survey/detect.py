"""Searching a card's photos and videos, into one folder of results."""

import hashlib
import itertools
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from skyspot.core.errors import ConfigError
from skyspot.media.drawing import PICTURE_SUFFIX, VIDEO_SUFFIX, result_names
from skyspot.runtime.predictor import Predictor
from skyspot.survey import results
from skyspot.survey.looking import Settings
from skyspot.survey.objects import Objects
from skyspot.survey.photos import search_photo
from skyspot.survey.review import remarks
from skyspot.survey.sources import is_video_name
from skyspot.survey.store import STORE_FILE, Source, Store, open_store
from skyspot.survey.tables import write_tracks

_COMMIT_S, _REFRESH_S = 1.0, 15.0
_SEARCH_FOR_EACH_REFRESH = 20  # times as long, so that writing the results takes 5% at most
_STOPPED = "the search stopped here; the same command resumes it"


@dataclass(frozen=True)
class Summary:
    searched: int
    counts: dict[str, int]
    remarks: list[str]
    problems: list[str]
    interrupted: bool


def detect(
    model: Predictor,
    files: Sequence[Path],
    folder: Path,
    settings: Settings,
    overwrite: bool = False,
    report: Callable[[float], object] = lambda files_done: None,
) -> Summary:
    """A file that cannot be read costs only itself. An unfinished search in `folder` is resumed."""
    run = {"model": asdict(model.spec), "files": _digest(files), **asdict(settings)}
    run = json.loads(json.dumps(run))
    for result in [*results.results_in(folder)] if overwrite else []:
        result.unlink()
    is_new = not any(path.name != STORE_FILE for path in results.results_in(folder))
    if not (is_new or (folder / STORE_FILE).exists()):
        _refuse(folder, run, None)
    with open_store(folder) as store:
        if (not is_new or any(store.files())) and (earlier := store.unfinished_settings()) != run:
            _refuse(folder, run, earlier)
        store.set_run(run, finished=False)
        search, interrupted = _Search(model, files, folder, settings, store, report), False
        try:
            search.photos()
            search.videos()
        except KeyboardInterrupt:
            interrupted = True
            search.drop_open_photo()
        objects = search.refresh()
        store.set_run(run, finished=not interrupted)
        counts = objects.counts(objects.counted)
        return Summary(
            store.searched_count(), counts, remarks(objects), store.problems(), interrupted
        )


def _digest(files: Sequence[Path]) -> str:
    return hashlib.sha256(ascii([str(path.absolute()) for path in files]).encode()).hexdigest()


def _refuse(folder: Path, run: dict[str, Any], earlier: dict[str, Any] | None) -> None:
    changed = ", ".join(key for key in run if earlier and earlier.get(key) != run[key])
    whose = f" of an unfinished search with other settings ({changed})" if changed else ""
    raise ConfigError(
        f"{folder} holds earlier results{whose}; choose another --out, or --overwrite"
    )


class _Search:
    def __init__(
        self,
        model: Predictor,
        files: Sequence[Path],
        folder: Path,
        settings: Settings,
        store: Store,
        report: Callable[[float], object],
    ) -> None:
        self.model, self.files, self.folder = model, files, folder
        self.settings, self.store, self.report = settings, store, report
        self.left = [path for path in files if not store.has_searched(path)]
        self.names = dict(zip(files, result_names(files), strict=True))
        self.done = len(files) - len(self.left)
        self.open_photo: Path | None = None
        self.commit_at, self.refresh_at = 0.0, time.monotonic() + _REFRESH_S

    def photos(self) -> None:
        def search(predictor: Predictor, path: Path) -> tuple[Source, Any]:
            picture = Path(results.PICTURES_FOLDER, self.names[path] + PICTURE_SUFFIX)
            return search_photo(predictor, path, self.settings, self.folder, picture)

        photos = [*itertools.filterfalse(is_video_name, self.left)]
        for path, (source, rows) in zip(photos, self.model.each(photos, search), strict=True):
            self.open_photo = path
            self.store.add(file := self.store.begin(path), rows)
            self.store.describe(file, source, searched=path)
            self.open_photo, self.done = None, self.done + 1
            self._tick()

    def drop_open_photo(self) -> None:
        """Ctrl-C may have come between two of its rows."""
        if self.open_photo:
            self.store.begin(self.open_photo)

    def videos(self) -> None:
        for path in filter(is_video_name, self.left):
            from skyspot.survey.videos import search_video  # PyAV and SciPy are slow to import

            file, source = self.store.begin(path), Source(str(path), is_video=True)
            copy = Path(results.PICTURES_FOLDER, self.names[path] + VIDEO_SUFFIX)
            annotated = self.folder / copy if self.settings.video else None
            self.store.describe(
                file, Source(str(path), is_video=True, problem=f"{path}: {_STOPPED}")
            )
            for rows in search_video(self.model, path, self.settings, source, annotated):
                self.store.add(file, rows)
                self._tick(min(source.frames / max(source.frames_expected, 1), 1))
            if source.frames:
                source.picture = copy.as_posix() if annotated else ""
                tracks = Path(results.TRACKS_FOLDER, self.names[path] + results.TRACKS_SUFFIX)
                write_tracks(self.folder / tracks, self.store.boxes(file, self.settings.conf))
            self.store.describe(file, source, searched=path)
            self.done += 1
            self._tick()

    def refresh(self) -> Objects:
        start = time.monotonic()
        self.store.commit()
        objects = Objects(self.store, self.model.class_names, self.settings.conf)
        results.write_results(objects, self.folder, self.files, self.settings)
        end = time.monotonic()
        self.refresh_at = end + max(_REFRESH_S, _SEARCH_FOR_EACH_REFRESH * (end - start))
        return objects

    def _tick(self, share: float = 0) -> None:
        self.report(self.done + share)
        if (now := time.monotonic()) >= self.refresh_at:
            self.refresh()
        elif now >= self.commit_at:
            self.store.commit()
            self.commit_at = now + _COMMIT_S
