"""Threads that go through many short passes together, each pass split into the same shards of rows.

A pass may take 50 microseconds, which is less than a hand-off through the thread pool. So the threads stay in the
kernel and claim shards here. Any one of them can finish the job alone, so it does not matter how many come.
"""

from cpython.pythread cimport NOWAIT_LOCK, PyThread_acquire_lock, PyThread_release_lock, PyThread_type_lock


cdef extern from "pythread.h" nogil:
    int PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds, int is_interruptible)


cdef enum:
    MAX_SHARDS = 64
    SPINS_BEFORE_SLEEP = 400000

cdef struct ShardQueue:
    PyThread_type_lock lock
    PyThread_type_lock never_free  # waiting for this one is a portable way to sleep
    Py_ssize_t n_shards, n_passes
    Py_ssize_t current_pass
    Py_ssize_t n_finished  # shards of the current pass
    Py_ssize_t next_pass[MAX_SHARDS]  # the pass in which each shard is to be claimed next

ctypedef volatile Py_ssize_t watched_count


cdef inline void wait_a_moment(ShardQueue* queue, Py_ssize_t* spins) noexcept nogil:
    """Spin at first. After that, the awaited thread may need this core."""
    spins[0] += 1
    if spins[0] > SPINS_BEFORE_SLEEP:
        PyThread_acquire_lock_timed(queue.never_free, 50, 0)


cdef inline void enter(ShardQueue* queue) noexcept nogil:
    cdef Py_ssize_t spins = SPINS_BEFORE_SLEEP - 2000
    while not PyThread_acquire_lock(queue.lock, NOWAIT_LOCK):
        wait_a_moment(queue, &spins)


cdef inline Py_ssize_t claim_shard(ShardQueue* queue, Py_ssize_t preferred, Py_ssize_t* claimed_pass) noexcept nogil:
    """Wait for a shard and return it, or -1 once all passes are done.

    A thread that always prefers the same shard mostly gets the same run of them, whose rows stay in its cache.
    """
    cdef Py_ssize_t i, shard, spins
    while True:
        enter(queue)
        claimed_pass[0] = queue.current_pass
        shard = -1
        for i in range(queue.n_shards if queue.current_pass < queue.n_passes else 0):
            if queue.next_pass[(preferred + i) % queue.n_shards] == queue.current_pass:
                shard = (preferred + i) % queue.n_shards
                queue.next_pass[shard] += 1
                break
        PyThread_release_lock(queue.lock)
        if shard >= 0 or claimed_pass[0] == queue.n_passes:
            return shard
        spins = 0
        while (<watched_count*>&queue.current_pass)[0] == claimed_pass[0]:  # only a hint: it is read again under the lock
            wait_a_moment(queue, &spins)


cdef inline bint finish_shard(ShardQueue* queue) noexcept nogil:
    """Whether that was the last of its pass. If so, the caller is alone until it calls `start_next_pass`."""
    enter(queue)
    queue.n_finished += 1
    cdef bint is_last = queue.n_finished == queue.n_shards
    PyThread_release_lock(queue.lock)
    return is_last


cdef inline void start_next_pass(ShardQueue* queue) noexcept nogil:
    enter(queue)
    queue.n_finished = 0
    queue.current_pass += 1
    PyThread_release_lock(queue.lock)
