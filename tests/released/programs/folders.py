from reid_bench.contracts import Dataset, Modality, Sample, Split, all_against_all
from reid_bench.registry import DATASETS


@DATASETS.register_module("folders")
class Folders(Dataset):
    """<root>/<train or test>/<person>/<visible or infrared>/*.png"""

    def __init__(self, context):
        self.root = context.root

    def samples(self, side):
        for file in sorted(self.root.glob(f"{side}/*/*/*.png")):
            _, person, camera, _ = (path := file.relative_to(self.root)).parts
            yield Sample(path.as_posix(), person, camera, Modality[camera.upper()])

    def split(self, trial):
        train, test = tuple(self.samples("train")), tuple(self.samples("test"))
        return Split(self.root, train, test, all_against_all("folders", test))
