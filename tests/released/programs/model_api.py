from reid_bench import api

model = api.load_model("model")  # device=, precision=, plugins=, moved={"contour.checkpoint": FILE}
features = model.embed(["night/1.png"], "infrared")  # paths, or uint8 arrays: RGB [h,w,3] or grey [h,w]
onnx_inputs = model.inputs(["night/1.png"], "infrared")

api.embed(model, images="day", modality="visible", out="day.npz")
matches = api.search(model, "night", "day.npz", query_modality="infrared", top=5)
print(matches.rows()[0])
