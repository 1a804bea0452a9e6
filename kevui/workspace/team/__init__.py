"""Several people on one dataset: independent answers, who gets which case, agreement and adjudication."""
