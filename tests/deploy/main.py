"""Runs the `quick` or the `long` suite, and ends with a count."""

import signal
import sys
import unittest
from pathlib import Path

suite, *patterns = sys.argv[1:]
here = Path(__file__).parent
# An ordinary exit runs the handlers that stop the servers.
signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))

loader = unittest.TestLoader()
loader.testNamePatterns = [f"*{pattern}*" for pattern in patterns] or None
result = unittest.TextTestRunner(sys.stdout, verbosity=2).run(loader.discover(str(here / suite)))
# A test fails once, however many of its subtests do.
failed = len({getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors})
print(f"{max(result.testsRun - failed, 0)} passed, {failed} failed")
sys.exit(1 if failed or not result.testsRun else 0)
