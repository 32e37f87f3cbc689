NAMES = ["tea", "rice"]
