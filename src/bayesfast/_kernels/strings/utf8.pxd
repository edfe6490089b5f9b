"""Decoding UTF-8."""

from libc.stdint cimport int32_t, uint8_t


cdef inline int32_t next_code_point(const uint8_t* data, Py_ssize_t* position, Py_ssize_t length) noexcept nogil:
    """Decode one character and move past it. Invalid bytes give some valid code point, and are never overrun."""
    cdef int32_t point = data[position[0]]
    cdef int more = (point >= 0xC0) + (point >= 0xE0) + (point >= 0xF0)
    position[0] += 1
    if more:
        point &= 0x3F >> more
    while more and position[0] < length:
        point = point << 6 | data[position[0]] & 0x3F
        position[0] += 1
        more -= 1
    return min(point, 0x10FFFF)
