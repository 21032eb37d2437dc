import signal

from dreamenv.build.workers import workers


def test_ctrl_c_never_reaches_a_worker_and_still_reaches_the_parent():
    with workers(2, 2) as each:
        [blocked] = each(signal.pthread_sigmask, [signal.SIG_BLOCK], [[]])
    assert signal.SIGINT in blocked - signal.pthread_sigmask(signal.SIG_BLOCK, [])
