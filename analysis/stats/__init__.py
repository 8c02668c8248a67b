"""From stored rows to statistics with intervals, and to fitted exponents."""
