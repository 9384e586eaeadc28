from reid_bench import api

outcome = api.run("study.yaml", api.DataSpec("synthetic"), steps=5, out="runs")
best = max(
    api.leaderboard("runs", tables=["My idea"], conditions=["plain"]).rows(), key=lambda row: row["mAP"]
)
api.embed(f"runs/{best['runs'][0]}", out="features.npz")
scores = api.score("features.npz", api.DataSpec("synthetic"))
print(outcome, best["row"], scores[best["protocol"]]["mAP"])
