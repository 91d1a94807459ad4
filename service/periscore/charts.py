"""Charts as inline SVG with no script or style of their own: the page's stylesheet colours them."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import pygal
from markupsafe import Markup
from pygal.style import Style

# pygal adds an import hook for its map plug-ins, which makes Python 3.11 warn on failed imports.
sys.meta_path[:] = [hook for hook in sys.meta_path if not isinstance(hook, pygal.PluginImportFixer)]

Kind = Literal["StackedBar", "Line", "XY"]
MAX_LABELS = 6


class SparseBars(pygal.StackedBar):  # type: ignore[misc]
    """Without the bars of no height, which are most of them and cost as much as the others."""

    def bar(self, serie: Any, rescale: bool = False) -> None:
        serie.points = [(x, y or None) for x, y in serie.points]
        super().bar(serie, rescale)


CHARTS = {"StackedBar": SparseBars, "Line": pygal.Line, "XY": pygal.XY}


def draw(
    kind: Kind,
    series: Mapping[str, Sequence[Any]],
    spell: Callable[[float], str],
    labels: Sequence[str] = (),
    **options: Any,
) -> Markup:
    """Series get the classes `color-0`, `color-1` and so on. The page supplies the legend.

    A value of None leaves a gap.
    """
    step = len(labels) // MAX_LABELS + 1
    chart = CHARTS[kind](
        **{
            "width": 560,
            "height": 220,
            "margin": 8,
            # A phone's stylesheet makes the labels larger than they were measured.
            "margin_left": 22,
            "margin_right": 24,
            "style": Style(label_font_size=11, major_label_font_size=11),
            "css": [],
            "js": [],
            "disable_xml_declaration": True,
            "show_legend": False,
            "show_minor_x_labels": not labels,
            "x_labels": list(labels) or None,
            "x_labels_major": list(labels[::-1][::step]) or None,
            "truncate_label": -1,
            "max_scale": 6,
            "min_scale": 3,
            "dots_size": 2,
            "include_x_axis": True,
            "allow_interruptions": True,
            "value_formatter": spell,
            "no_data_text": "No data yet",
            **options,
        }
    )
    for name, values in series.items():
        chart.add(name, list(values))
    chart.add_xml_filter(plain)
    return Markup(chart.render(is_unicode=True))  # noqa: S704 - an XML library escaped it


def plain(svg: Any) -> Any:
    """Take out what a strict content policy forbids, and let the browser show values on hover."""
    svg.set("aria-hidden", "true")
    for parent in list(svg.iter()):
        parent.attrib.pop("style", None)
        notes = {child.get("class"): child for child in parent if child.tag == "desc"}
        for child in list(parent):
            if child.tag in ("defs", "title", "desc") or not isinstance(child.tag, str):
                parent.remove(child)
        if "value" in notes:
            title = parent.makeelement("title", {})
            title.text = ": ".join(notes[n].text or "" for n in ("x_label", "value") if n in notes)
            parent.append(title)
    return svg
