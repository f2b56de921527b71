"""Leaving events out of a build, and switching them off in a running program."""

import unittest

from tracer_kit import Workshop, configuration, needs, structure

EVENTS = {
    "fault": {"log-level": 3},
    "note": {"log-level": 6},
    "plain": {},
    "spam": {"log-level": 14, "payload-field-type": structure(n="uint8")},
}
ALL = "barectf_trace_fault(ctx); barectf_trace_note(ctx); barectf_trace_plain(ctx); barectf_trace_spam(ctx, ++calls);"


@needs("cc", "nm")
class Switches(unittest.TestCase):
    def setUp(self):
        self.shop = Workshop(self).generate(configuration(EVENTS))

    def initials(self):
        return "".join(event["name"][0] for event in self.shop.events())

    def test_an_event_that_is_compiled_out_leaves_no_code_and_evaluates_no_argument(self):
        body = f'int calls = 0; start(256); {ALL} finish(); printf("%d", calls);'
        for flag, initials in ("-DBARECTF_OMIT_default_spam", "fnp"), ("-DBARECTF_MAX_LOG_LEVEL=3", "fp"):
            self.assertEqual(self.shop.record(body, flag), [0, 0])
            self.assertEqual(self.initials(), initials)
            self.assertNotIn("spam", self.shop.call("nm", "main"))
            self.shop.check_warnings(compilers=[("gcc", "-std=c89", flag)])

    def test_events_are_switched_by_class_and_by_level(self):
        switches = [
            "barectf_enable_event(ctx, BARECTF_EVENT_default_plain, 0);",
            "barectf_enable_event(ctx, BARECTF_EVENT_default_plain, 1); barectf_set_log_level(ctx, 6);",
            "barectf_set_log_level(ctx, 2); barectf_enable_event(ctx, 4000000000u, 0);",
            "barectf_enable_tracing(ctx, 0);",
            "barectf_enable_tracing(ctx, 1); barectf_set_log_level(ctx, 14);",
        ]
        body = f"int calls = 0; start(256); {ALL.join(switches)} {ALL} finish();"
        self.assertEqual(self.shop.record(body), [0], "an event that is off is not a loss")
        self.assertEqual(self.initials(), "fns" + "fnp" + "p" + "fnps")
