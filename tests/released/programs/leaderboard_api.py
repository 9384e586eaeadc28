from reid_bench.api import leaderboard

board = leaderboard("runs", metrics="rank1,rank10,mAP", sort="mAP")
print(board)
latex = board.render("latex")
objects = board.rows()  # the JSON objects
