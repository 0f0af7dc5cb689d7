"""Drawing a report's figures on every core."""

from collections.abc import Iterable

from engine.processes import start_pool
from engine.report.page import Section

_FORMATS = "png", "pdf"
_FIGURES_WORTH_WORKERS = 6  # Starting one takes about as long as drawing a large figure.


def rendered(sections: Iterable[Section], cores: int) -> list[Section]:
    """With their figures as PNG and PDF. Those that are still functions may go to workers."""
    listed = list(sections)
    later = [place for place, section in enumerate(listed) if callable(section.figure)]
    if cores > 1 and len(later) >= _FIGURES_WORTH_WORKERS:
        pool = start_pool(min(cores, len(later)))
        try:
            futures = {place: pool.submit(listed[place].rendered, *_FORMATS) for place in later}
            for place, future in futures.items():
                listed[place] = future.result()
        finally:
            pool.shutdown(cancel_futures=True)
    return [section.rendered(*_FORMATS) for section in listed]
