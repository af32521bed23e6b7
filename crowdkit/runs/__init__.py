"""Run folders as they are stored: their files, their settings and their older formats."""
