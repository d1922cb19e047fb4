"""HTML to the text that a reader sees, in one pass with a bounded stack of open elements."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint64_t
from libc.string cimport memchr, memcpy

cdef enum:
    DEEPEST = 128
    # What an element does
    BREAKS = 1  # separates words
    EMPTY = 2  # has no end tag
    RAW = 4  # holds no markup, and nothing to read
    SIBLING = 8  # ends an open element of the same name
    # Why text is unseen
    GONE = 1
    TINY = 2  # a child may set its own size
    VEILED = 4  # a child may make itself visible


cdef inline bint is_blank(unsigned char c) noexcept:
    return c == 32 or 9 <= c <= 13


cdef inline unsigned char lower(unsigned char c) noexcept:
    return c + 32 if 65 <= c <= 90 else c


cdef uint64_t name_key(const unsigned char* data, Py_ssize_t start, Py_ssize_t end) noexcept:
    cdef uint64_t key = 0
    cdef Py_ssize_t i
    for i in range(start, end):
        key = key * 131 + lower(data[i])
    return key


cdef uint64_t key_of(bytes name):
    return name_key(name, 0, len(name))


cdef dict ROLES = {}
for _role, _names in (
    (BREAKS, b"address article aside blockquote body br button caption center dd div dl dt fieldset figcaption "
             b"figure footer form h1 h2 h3 h4 h5 h6 header hr html img input li main nav ol option p pre "
             b"section select table tbody td textarea tfoot th thead tr ul"),
    (EMPTY, b"area base br col embed frame hr img input link meta param source track wbr"),
    (RAW, b"script style title"),
    (SIBLING, b"dd dt li option p td th tr"),
):
    for _name in _names.split():
        ROLES[key_of(_name)] = ROLES.get(key_of(_name), 0) | _role

cdef uint64_t HREF = key_of(b"href"), SRC = key_of(b"src"), ACTION = key_of(b"action")
cdef uint64_t STYLE = key_of(b"style"), HIDDEN = key_of(b"hidden"), DISPLAY = key_of(b"display")
cdef uint64_t VISIBILITY = key_of(b"visibility"), OPACITY = key_of(b"opacity"), NONE = key_of(b"none")
cdef uint64_t FONT_SIZE = key_of(b"font-size"), FONT = key_of(b"font"), SIZE = key_of(b"size")


cdef inline Py_ssize_t find(const unsigned char* data, Py_ssize_t at, Py_ssize_t end, int c) noexcept:
    cdef const unsigned char* found = <const unsigned char*> memchr(data + at, c, end - at) if at < end else NULL
    return end if found == NULL else found - data


cdef bint is_zero(const unsigned char* data, Py_ssize_t at, Py_ssize_t end) noexcept:
    cdef Py_ssize_t start = at
    while at < end and (data[at] == 48 or data[at] == 46):
        at += 1
    return at > start and not (at < end and 49 <= data[at] <= 57)


cdef int styled(const unsigned char* data, Py_ssize_t at, Py_ssize_t end, int unseen) noexcept:
    """`unseen` after the declarations of a style attribute."""
    cdef Py_ssize_t stop, start, after
    cdef uint64_t name
    while at < end:
        stop = find(data, at, end, 59)
        while at < stop and is_blank(data[at]):
            at += 1
        start = at
        while at < stop and data[at] != 58 and not is_blank(data[at]):
            at += 1
        name = name_key(data, start, at)
        while at < stop and (data[at] == 58 or is_blank(data[at])):
            at += 1
        after = at
        while after < stop and data[after] != 33 and not is_blank(data[after]):
            after += 1
        if name == DISPLAY and name_key(data, at, after) == NONE or name == OPACITY and is_zero(data, at, after):
            unseen |= GONE
        elif name == FONT_SIZE or name == FONT:
            unseen = unseen | TINY if is_zero(data, at, after) else unseen & ~TINY
        elif name == VISIBILITY:
            unseen = unseen | VEILED if name_key(data, at, after) == HIDDEN else unseen & ~VEILED
        at = stop + 1
    return unseen


cdef Py_ssize_t after_comment(
    const unsigned char* data, Py_ssize_t at, Py_ssize_t size, bint* may_close
) noexcept:
    """Where the comment or declaration that opens at `at` ends.

    A comment that is never closed ends at the next ">", so that it cannot hide the rest of the page.
    """
    cdef Py_ssize_t first = find(data, at + 2, size, 62), close = first, last
    if may_close[0] and at + 3 < size and data[at + 1] == 33 and data[at + 2] == 45 and data[at + 3] == 45:
        while close < size:
            last = close - 2 if data[close - 1] == 33 else close - 1
            if data[last] == 45 and data[last - 1] == 45:
                return close + 1
            close = find(data, close + 1, size, 62)
        may_close[0] = False
    return first + 1


cdef Py_ssize_t end_tag(
    const unsigned char* data, Py_ssize_t at, Py_ssize_t size, uint64_t name, Py_ssize_t length
) noexcept:
    while True:
        at = find(data, at, size, 60)
        if at + 2 + length > size:
            return size
        if data[at + 1] == 47 and name_key(data, at + 2, at + 2 + length) == name:
            return at
        at += 1


def visible_text(bytes page):
    """Return a UTF-8 page's visible text, its links' targets, and how many bytes of text its styles hide.

    Character references are left as they are.
    """
    cdef const unsigned char* data = page
    cdef Py_ssize_t size = len(page), at = 0, stop, start, length, value, value_end, written = 0, hidden = 0
    cdef bytes buffer = PyBytes_FromStringAndSize(NULL, size + 1)
    cdef char* out = PyBytes_AS_STRING(buffer)
    cdef uint64_t[DEEPEST + 1] names
    cdef int[DEEPEST + 1] states
    cdef int depth = 0, level, role, unseen
    cdef uint64_t name, attribute
    cdef bint closing, may_close = True
    cdef unsigned char c
    cdef list links = []
    names[0] = states[0] = 0
    while at < size:
        c = data[at + 1] if data[at] == 60 and at + 1 < size else 0
        closing = c == 47 and at + 2 < size and 97 <= lower(data[at + 2]) <= 122
        if not closing and not 97 <= lower(c) <= 122:
            if c == 33 or c == 63 or c == 47:
                at = after_comment(data, at, size, &may_close)
                continue
            stop = find(data, at + 1, size, 60)
            if states[depth]:
                for start in range(at, stop):
                    hidden += not is_blank(data[start])
            else:
                memcpy(out + written, data + at, stop - at)
                written += stop - at
            at = stop
            continue

        at = start = at + 1 + closing
        while at < size and data[at] != 62 and data[at] != 47 and not is_blank(data[at]):
            at += 1
        name, length = name_key(data, start, at), at - start
        role = ROLES.get(name, 0)
        if not closing and role & SIBLING and depth and names[depth] == name:
            depth -= 1
        unseen = states[depth]
        while at < size and data[at] != 62:
            if data[at] == 47 or is_blank(data[at]):
                at += 1
                continue
            start = at
            at += 1
            while at < size and data[at] != 61 and data[at] != 62 and data[at] != 47 and not is_blank(data[at]):
                at += 1
            attribute = name_key(data, start, at)
            while at < size and is_blank(data[at]):
                at += 1
            value = value_end = at
            if at < size and data[at] == 61:
                at += 1
                while at < size and is_blank(data[at]):
                    at += 1
                if at < size and (data[at] == 34 or data[at] == 39):
                    value, value_end = at + 1, find(data, at + 1, size, data[at])
                    at = value_end + 1
                else:
                    value = at
                    while at < size and data[at] != 62 and not is_blank(data[at]):
                        at += 1
                    value_end = at
            if attribute == HREF or attribute == SRC or attribute == ACTION:
                if value < value_end and not closing:
                    links.append(page[value:value_end])
            elif attribute == STYLE:
                unseen = styled(data, value, value_end, unseen)
            elif attribute == HIDDEN:
                unseen |= GONE
            elif attribute == SIZE and name == FONT:
                unseen &= ~TINY
        at += 1

        if role & BREAKS and not unseen & GONE:
            out[written] = 10
            written += 1
        if closing:
            for level in range(depth, 0, -1):
                if names[level] == name:
                    depth = level - 1
                    break
        elif role & RAW:
            at = end_tag(data, at, size, name, length)
        elif not role & EMPTY:
            # Past the deepest level, each element takes the place of the last.
            depth = min(depth + 1, <int> DEEPEST)
            names[depth], states[depth] = name, unseen
    return buffer[:written], links, hidden
