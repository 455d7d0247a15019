"""Threads, signals, futures, forks and the end of the program."""

import asyncio
import concurrent.futures
import os
import threading

import pytest
from conftest import PHANTOM, assert_equal, noise, python
from scipy import ndimage

import volfilter

ARRAY = noise(20, 30, 40)
MEDIAN = ndimage.median_filter(ARRAY, 3, mode="nearest")
# Far more work than any test waits for.
ENDLESS_CODE = 'volfilter.Pipeline("median 3vox " * 200)'
ENDLESS = eval(ENDLESS_CODE)


def test_other_threads_run_meanwhile_and_a_future_stops_with_no_output():
    begun = threading.Event()
    future = ENDLESS.run_async(PHANTOM, out="out.nii", on_progress=lambda _: begun.set())
    assert begun.wait(60) and future.running()
    with pytest.raises(TimeoutError):
        future.result(0.01)
    assert future.cancel()
    assert concurrent.futures.wait([future], 60).done == {future}
    assert future.cancelled() and os.listdir() == []
    with pytest.raises(concurrent.futures.CancelledError):
        future.result()


def test_futures_can_be_awaited():
    async def main():
        pipeline = volfilter.Pipeline().median(radius=1)
        both = await asyncio.gather(
            pipeline.run_async(ARRAY), volfilter.submit(volfilter.median, ARRAY, radius=1)
        )
        with pytest.raises(ValueError, match="radius"):
            await volfilter.submit(volfilter.median, ARRAY, radius=-1)
        endless = ENDLESS.run_async(PHANTOM)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(endless, 0.01)
        return *both, endless

    first, second, endless = asyncio.run(main())
    assert_equal(first, MEDIAN)
    assert_equal(second, MEDIAN)
    assert concurrent.futures.wait([endless], 60).done and endless.cancelled()


def test_a_future_that_waits_its_turn_is_cancelled_at_once():
    gate, ran = threading.Event(), []
    blockers = [volfilter.submit(gate.wait) for _ in range(32)]
    waiting = volfilter.submit(ran.append, 1)
    assert waiting.cancel() and waiting.cancelled()
    gate.set()
    assert all(blocker.result() for blocker in blockers) and ran == []
    assert not blockers[0].cancel()


def test_a_callback_runs_on_the_calling_thread_and_may_stop_the_run():
    def stop(progress):
        assert_equal(volfilter.median(ARRAY, radius=1), MEDIAN)
        raise LookupError(threading.current_thread())

    with pytest.raises(LookupError) as caught:
        ENDLESS(PHANTOM, out="out.nii", on_progress=stop)
    assert caught.value.args == (threading.current_thread(),) and os.listdir() == []


@pytest.mark.parametrize("call", ["endless(path, **options)", "endless.run_async(path, **options).result()"])
def test_ctrl_c_stops_a_run_and_leaves_nothing(call):
    printed = python(f"""
        import signal, threading
        endless, path = {ENDLESS_CODE}, {str(PHANTOM)!r}
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # A signal that meets POCL's compiler makes it print an error.
        volfilter.median(path, radius=3)
        begun = threading.Event()
        options = {{"out": "out.nii", "on_progress": lambda _: begun.set()}}
        threading.Thread(target=lambda: begun.wait() and os.kill(os.getpid(), signal.SIGINT)).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(volfilter.median(np.full((4, 4, 4), 7, np.uint8), radius=1).min())
    """)
    assert printed == "7\n" and os.listdir() == []


def test_the_program_waits_for_a_dropped_future():
    python(f"volfilter.submit(volfilter.median, {str(PHANTOM)!r}, radius=1, out='out.nii')")
    assert_equal(volfilter.read("out.nii").array, volfilter.median(PHANTOM, radius=1).array)


def test_the_program_ends_though_a_daemon_thread_runs():
    python(f"""
        import threading
        begun, array = threading.Event(), np.zeros((64, 64, 64), np.uint8)
        options = {{"on_progress": lambda _: begun.set()}}
        threading.Thread(target={ENDLESS_CODE}, args=[array], kwargs=options, daemon=True).start()
        begun.wait()
    """)


def test_a_forked_child_works_or_is_told_to_spawn():
    printed = python("""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        array = np.full((4, 4, 4), 7, np.uint8)

        def in_child(call):
            if os.fork() == 0:
                try:
                    print(call().min(), flush=True)
                except volfilter.DeviceError as error:
                    print("spawn" in str(error), flush=True)
                sys.exit()
            assert os.wait()[1] == 0

        in_child(lambda: volfilter.median(array, radius=1))
        volfilter.submit(volfilter.median, array, radius=1).result()
        in_child(lambda: volfilter.median(array, radius=1))
        in_child(lambda: volfilter.submit(volfilter.median, array, radius=1).result())
        in_child(lambda: volfilter.Pipeline()(array))
        in_child(volfilter.submit(time.sleep, 1).result)
    """)
    assert printed.split() == ["7", "True", "True", "7", "True"]


def test_with_no_driver_only_filters_fail(tmp_path):
    code = f"""
        print(volfilter.devices(), volfilter.read({str(PHANTOM)!r}).array.ndim)
        try:
            volfilter.median(np.zeros((4, 4, 4)), radius=1)
        except volfilter.DeviceError as error:
            print(error)
    """
    printed = python(code, env={**os.environ, "OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""})
    assert printed.startswith("[] 3\n") and "there is no OpenCL device" in printed


def test_import_loads_no_optional_library():
    assert python("print({'SimpleITK', 'nibabel', 'scipy', 'asyncio'} & set(sys.modules))") == "set()\n"
