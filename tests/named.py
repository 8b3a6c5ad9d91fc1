"""What a trace says about its frames and sites, which is more than a report shows."""
from collections import namedtuple

import second_reader

Call = namedtuple("Call", "function linkage aliases file line column function_line")
Site = namedtuple("Site", "type wrappers guessed calls")


def sites(work, trace="run.trail"):
    """Each with its calls, innermost first. A frame without a name has none."""
    content = second_reader.Trace((work.path / trace).read_bytes())
    texts = [None, *bytes(byte for byte, in content.rows["text"]).decode(errors="replace").split("\0")]
    names, types = content.latest("names"), content.latest("types")

    def calls(stack):
        while stack:
            distance, frame = content.rows["stacks"][stack - 1]
            yield from (Call(*(texts[text] for text in row[:4]), *row[4:]) for row in names.get(frame, [[]])[-1])
            stack -= distance

    typed = ((stack, *types.get(site, (0, 0, 0))) for site, (stack, _) in enumerate(content.rows["sites"], 1))
    return [Site(texts[name], wrappers, bool(guessed), tuple(calls(stack))) for stack, name, wrappers, guessed in typed]


def site_through(work, function, trace="run.trail"):
    site, = (site for site in sites(work, trace) if function in (call.function for call in site.calls))
    return site
