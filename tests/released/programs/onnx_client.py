import json

import cv2
import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession("model.onnx")
size = json.loads(session.get_modelmeta().custom_metadata_map["preprocessing"])["images"]
H, W = size["height"], size["width"]

crop = cv2.cvtColor(cv2.imread("night/1.png"), cv2.COLOR_BGR2RGB)
crop = cv2.resize(crop, (min(crop.shape[1], W), min(crop.shape[0], H)), interpolation=cv2.INTER_AREA)
crop = cv2.resize(crop, (W, H), interpolation=cv2.INTER_LINEAR)
images = crop.transpose(2, 0, 1)[None].astype(np.float32) / 255
(features,) = session.run(None, {"images": images, "modality": np.array([1], np.int64)})
