"""Speed and memory, as ratios against fairly tuned peers. Run: python3 run.py bench [NAME]."""
