"""`hbc doc`: a reference in Markdown or HTML, made from the definitions themselves."""
