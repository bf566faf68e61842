"""What the rules need to know before any job starts: samples, variants, models, code hashes and the output folder."""
