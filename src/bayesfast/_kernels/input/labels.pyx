"""Labels to integer codes without sorting them, and tallies over such codes."""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

cnp.import_array()


cdef enum:
    FIRST_BITS = 10
    CACHED_OBJECTS = 1024

ctypedef fused amount:
    double
    int64_t

ctypedef fused word:
    uint64_t
    uint32_t
    uint8_t

cdef struct Slot:
    uint64_t key
    Py_ssize_t code  # plus 1; 0 is an empty slot


cdef inline uint64_t multiplicative_hash(uint64_t key) noexcept nogil:
    return key * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t word_at(const char* item) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, item, 8)
    return word


cdef inline uint64_t key_of(const char* item, Py_ssize_t size) noexcept nogil:
    """An item's own bytes if it has at most 8, else a hash of them."""
    cdef uint64_t key = 0
    cdef Py_ssize_t at
    if size <= 8:
        memcpy(&key, item, size)
        return key
    for at in range(0, size - 8, 8):
        key = multiplicative_hash(key ^ word_at(item + at))
        key ^= key >> 32
    return key ^ word_at(item + size - 8)


cdef inline bint same_long_item(const char* a, const char* b, Py_ssize_t size) noexcept nogil:
    cdef uint64_t differences = word_at(a + size - 8) ^ word_at(b + size - 8)
    cdef Py_ssize_t at
    for at in range(0, size - 8, 8):
        differences |= word_at(a + at) ^ word_at(b + at)
    return differences == 0


cdef struct Encoder:
    const char* items
    Py_ssize_t stride, count
    int32_t* codes
    Slot* slots
    int bits
    Py_ssize_t* firsts
    Py_ssize_t distinct


cdef inline Py_ssize_t encode_until_full(Encoder* encoder, Py_ssize_t size, Py_ssize_t start) noexcept nogil:
    """Code items from `start` until the table is a quarter full. Return the first item not coded."""
    cdef Encoder e = encoder[0]
    cdef uint64_t key, place
    cdef uint64_t mask = (<uint64_t>1 << e.bits) - 1
    cdef const char* item
    cdef Py_ssize_t i
    for i in range(start, e.count):
        item = e.items + i * e.stride
        key = key_of(item, size)
        place = multiplicative_hash(key) >> (64 - e.bits)
        while e.slots[place].code and not (e.slots[place].key == key and (
                size <= 8 or same_long_item(item, e.items + e.firsts[e.slots[place].code - 1] * e.stride, size))):
            place = (place + 1) & mask
        if not e.slots[place].code:
            if <uint64_t>encoder.distinct > mask // 4:
                return i
            e.firsts[encoder.distinct] = i
            encoder.distinct += 1
            e.slots[place] = Slot(key, encoder.distinct)
        e.codes[i] = <int32_t>(e.slots[place].code - 1)
    return e.count


cdef object encode_plain(cnp.ndarray values, int32_t* codes):
    cdef Py_ssize_t i
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(values)
    cdef Py_ssize_t done = 0
    cdef Encoder e = Encoder(cnp.PyArray_BYTES(values), values.strides[0], values.shape[0], codes, NULL, FIRST_BITS, NULL, 0)
    cdef uint64_t key, place
    firsts = np.empty(0, np.intp)
    while True:
        slots = np.zeros(sizeof(Slot) << e.bits, np.uint8)
        firsts = np.concatenate([firsts, np.empty((<Py_ssize_t>1 << e.bits) // 4 - e.distinct, np.intp)])
        e.slots = <Slot*>cnp.PyArray_DATA(slots)
        e.firsts = <Py_ssize_t*>cnp.PyArray_DATA(firsts)
        with nogil:
            for i in range(e.distinct):
                key = key_of(e.items + e.firsts[i] * e.stride, size)
                place = multiplicative_hash(key) >> (64 - e.bits)
                while e.slots[place].code:
                    place = (place + 1) & ((<uint64_t>1 << e.bits) - 1)
                e.slots[place] = Slot(key, i + 1)
            if size == 8:
                done = encode_until_full(&e, 8, done)
            elif size == 4:
                done = encode_until_full(&e, 4, done)
            elif size == 1:
                done = encode_until_full(&e, 1, done)
            else:
                done = encode_until_full(&e, size, done)
        if done == e.count:
            return firsts[:e.distinct]
        e.bits += 2


cdef object encode_objects(cnp.ndarray values, int32_t* codes):
    """Repeats of one object, the usual case, are known by their address and never hashed."""
    cdef PyObject* cached[CACHED_OBJECTS]
    cdef int32_t cached_codes[CACHED_OBJECTS]
    cdef PyObject* item
    cdef Py_ssize_t i, place
    cdef dict known = {}
    cdef list firsts = []
    memset(cached, 0, sizeof(cached))
    for i in range(values.shape[0]):
        item = (<PyObject**>(cnp.PyArray_BYTES(values) + i * values.strides[0]))[0]
        if item == NULL:
            item = <PyObject*>None
        place = multiplicative_hash(<size_t>item) >> 54
        if cached[place] != item:
            code = known.get(<object>item)
            if code is None:
                code = known[<object>item] = len(firsts)
                firsts.append(i)
            cached[place] = item
            cached_codes[place] = code
        codes[i] = cached_codes[place]
    return np.array(firsts, np.intp)


cdef inline uint64_t copy_small(const word* values, Py_ssize_t count, int32_t* codes) noexcept nogil:
    """Copy the values to `codes`. Return a bit for each value that occurs, or 0 if one is 64 or more."""
    cdef uint64_t present = 0
    cdef uint64_t all_bits = 0
    cdef Py_ssize_t start, i
    for start in range(0, count, 1024):
        for i in range(start, min(start + 1024, count)):
            codes[i] = <int32_t>values[i]
            present |= <uint64_t>1 << (values[i] & 63)
            all_bits |= values[i]
        if all_bits >= 64:
            return 0
    return present


def own_codes(cnp.ndarray values not None):
    """(the values as int32 codes, the number of classes) if the values are their own codes, and otherwise None.

    They are if each of 0, 1, ..., k occurs and nothing else does, for some k below 64. Most labels are like that.
    """
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(values)
    cdef Py_ssize_t count = cnp.PyArray_SIZE(values)
    cdef const void* data = cnp.PyArray_DATA(values)
    cdef uint64_t present
    if not (cnp.PyArray_ISINTEGER(values) or cnp.PyArray_ISBOOL(values)) or not cnp.PyArray_ISCARRAY_RO(values) or size == 2:
        return None
    codes = np.empty(count, np.int32)
    cdef int32_t* out = <int32_t*>cnp.PyArray_DATA(codes)
    with nogil:
        if size == 8:
            present = copy_small(<const uint64_t*>data, count, out)
        else:
            present = copy_small(<const uint32_t*>data, count, out) if size == 4 else copy_small(<const uint8_t*>data, count, out)
    return (codes, (<object>present).bit_length()) if present and not present & (present + 1) else None


def are_plain_weights(weights, Py_ssize_t count):
    """Whether this is a contiguous float64 vector of `count` weights from 0 to 1e290, not all of them 0."""
    cdef Py_ssize_t i
    cdef uint64_t largest = 0
    cdef double heaviest
    if not (cnp.PyArray_CheckExact(weights) and cnp.PyArray_TYPE(weights) == cnp.NPY_FLOAT64 and cnp.PyArray_ISCARRAY_RO(weights)
            and cnp.PyArray_NDIM(weights) == 1 and cnp.PyArray_SIZE(weights) == count):
        return False
    cdef const char* data = cnp.PyArray_BYTES(weights)
    with nogil:
        for i in range(count):
            largest = max(largest, word_at(data + 8 * i))  # as integers, NaN and negative numbers are the largest
    memcpy(&heaviest, &largest, 8)
    return 0 < heaviest <= 1e290


def factorize(cnp.ndarray values not None):
    """(a code for each value, the position where each code first occurs). Values other than objects match by their bytes.

    In Python::

        known = {}
        codes = [known.setdefault(value, len(known)) for value in values]
    """
    if values.ndim != 1 or values.shape[0] > INT32_MAX or (values.dtype.hasobject and values.dtype != object):
        raise ValueError(f"expected a 1-D array of at most {INT32_MAX} plain values or objects")
    codes = np.empty(values.shape[0], np.int32)
    if values.dtype.hasobject:
        return codes, encode_objects(values, <int32_t*>cnp.PyArray_DATA(codes))
    return codes, encode_plain(values, <int32_t*>cnp.PyArray_DATA(codes))


def recode(int32_t[::1] codes not None, const int32_t[::1] new_codes not None):
    """codes[:] = new_codes[codes], in place."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(codes.shape[0]):
            if <uint32_t>codes[i] >= new_codes.shape[0]:
                raise IndexError("a code is out of range")
            codes[i] = new_codes[codes[i]]


def first_rows(const int32_t[::1] codes not None, const double[::1] weights, Py_ssize_t n_classes):
    """The first row of positive weight in each class, or -1."""
    result = np.full(n_classes, -1, np.intp)
    cdef Py_ssize_t[::1] firsts = result
    cdef Py_ssize_t i
    cdef Py_ssize_t missing = n_classes
    if weights is not None and weights.shape[0] != codes.shape[0]:
        raise ValueError("expected one weight for each code")
    for i in range(codes.shape[0]):
        if <uint32_t>codes[i] < n_classes and firsts[codes[i]] < 0 and (weights is None or weights[i] > 0):
            firsts[codes[i]] = i
            missing -= 1
            if not missing:
                break
    return result


def tally_pairs(
    const int32_t[::1] rows not None, const int32_t[::1] columns not None, const amount[:] weights, amount[:, ::1] table not None
):
    """np.add.at(table, (rows, columns), weights), leaving out pairs that are outside the table."""
    cdef Py_ssize_t i
    if not rows.shape[0] == columns.shape[0] == weights.shape[0]:
        raise ValueError("expected arrays of one length")
    with nogil:
        for i in range(rows.shape[0]):
            if <uint32_t>rows[i] < table.shape[0] and <uint32_t>columns[i] < table.shape[1]:
                if amount is int64_t:  # unsigned, since signed overflow is undefined in C
                    table[rows[i], columns[i]] = <int64_t>(<uint64_t>table[rows[i], columns[i]] + <uint64_t>weights[i])
                else:
                    table[rows[i], columns[i]] += weights[i]
