"""Building examples/firmware with CMake, and checking the trace of a run."""

from tracer_kit import ROOT, RUNNEL, Workshop

EXAMPLE = ROOT / "examples/firmware"


def build_firmware(test, *options):
    shop = Workshop(test)
    shop.call("cmake", "-S", EXAMPLE, "-B", ".", f"-DRUNNEL_EXECUTABLE={RUNNEL}", *options)
    shop.call("cmake", "--build", ".")
    return shop


def check_firmware_trace(test, shop, board):
    """Every call of the main loop and of the interrupt is there, in order and with its values."""
    events = shop.events()
    samples = [e["fields"] for e in events if e["name"] == "sample"]
    ticks = [e["fields"]["number"] for e in events if e["name"] == "tick"]
    test.assertEqual(events[0]["fields"], {"board": board})
    test.assertEqual(events[-1]["fields"], {"samples": 2000, "ticks": len(ticks)})
    test.assertEqual(
        samples,
        [{"number": i, "volts": i % 16 / 4, "motion": {"x": i - 1000, "y": i % 7}} for i in range(2000)],
    )
    test.assertEqual(ticks, list(range(len(ticks))))
    test.assertGreater(len(ticks), 20)
    test.assertEqual([e["time"] for e in events], sorted(e["time"] for e in events))
    test.assertEqual(shop.babeltrace().count("\n"), len(events))
    shop.call(RUNNEL, "check", "trace")
