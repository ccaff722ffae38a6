def print_table(header, rows):
    """As Markdown, ready for docs/performance.md."""
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |", flush=True)
