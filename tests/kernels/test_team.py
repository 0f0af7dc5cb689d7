import threading

import numba
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from kernels import serial_blas, team


@numba.njit(nogil=True)
def take(board, job, member, sums):
    for turn in range(team.n_parts(board)):
        part = team.claim(board, job, member, turn)
        if part >= 0:
            sums[part] += team.orders(board)[1]
            team.finish_part(board)


@numba.njit(nogil=True)
def follow(board, member, sums):
    job = team.next_job(board, 0)
    while job > 0:
        take(board, job, member, sums)
        job = team.next_job(board, job)


@numba.njit(nogil=True)
def lead(board, sums, n_jobs):
    wrong = 0
    for term in range(1, n_jobs + 1):
        job = team.post(board, 0, term, 0, 0.0)
        take(board, job, np.int64(0), sums)
        team.await_job(board, job)
        for total in sums:
            wrong += total != term * (term + 1) // 2
    return wrong


@pytest.mark.parametrize(("size", "n_parts"), [(1, 1), (2, 2), (2, 7), (5, 16)])
def test_each_part_is_done_once_before_its_job_ends(size, n_parts):
    sums = np.zeros(n_parts, np.int64)
    with team.gathered(size, n_parts, follow, sums) as board:
        assert lead(board, sums, 100_000) == 0


def test_blas_gets_its_threads_back_after_overlapping_callers():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    entered, may_leave = threading.Event(), threading.Event()

    def other():
        with serial_blas():
            entered.set()
            may_leave.wait()

    with threadpool_limits(2, "blas"):
        thread = threading.Thread(target=other)
        with serial_blas():
            thread.start()
            entered.wait()
            during = counts()
        may_leave.set()
        thread.join()
        assert 1 in during
        assert counts() == {2}
