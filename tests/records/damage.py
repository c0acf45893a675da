"""Strategies that damage a good document, in its structure or in its bytes."""

import copy
import gzip
import json

from hypothesis import strategies as st


def _slots(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from _slots(inner)


@st.composite
def damaged(draw, documents):
    """One of the documents with a few values removed, or replaced by junk or by another of its own values."""
    root = [copy.deepcopy(draw(st.sampled_from(documents)))]
    names = sorted({key for _, key in _slots(root) if isinstance(key, str)})
    junk = st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(names), inner, max_size=3),
        max_leaves=6,
    )
    for _ in range(draw(st.integers(1, 4))):
        slots = list(_slots(root))
        (holder, key), (donor, donor_key) = (slots[draw(st.integers(0, len(slots) - 1))] for _ in range(2))
        if holder is not root and draw(st.booleans()):
            del holder[key]
        else:
            holder[key] = copy.deepcopy(donor[donor_key]) if draw(st.booleans()) else draw(junk)
    return json.dumps(root[0]).encode()


@st.composite
def garbled(draw, documents):
    """One of the documents, encoded and perhaps zipped, with a run of its bytes cut out or overwritten."""
    data = json.dumps(draw(st.sampled_from(documents))).encode(draw(st.sampled_from(["utf-8", "utf-16"])))
    data = gzip.compress(data, mtime=0) if draw(st.booleans()) else data
    start = draw(st.integers(0, len(data)))
    return data[:start] + draw(st.binary(max_size=4)) + data[start + draw(st.sampled_from([0, 1, 9, len(data)])) :]


def broken(documents):
    return damaged(documents) | garbled(documents) | st.binary(max_size=40)
