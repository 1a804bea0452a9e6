"""How the journal's entries follow their cases, questions and options through edits."""
