"""Commands that go back to an earlier cell."""
