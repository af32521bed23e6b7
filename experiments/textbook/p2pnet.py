"""A P2PNet training step that does the official code's work: float32, default layout, unused branches."""

import cv2
import torch
import torchvision
from torch import nn
from torch.nn import functional as F

from experiments.textbook.matching import match_whole_batch

MEAN, STD = (torch.tensor(values).view(3, 1, 1) for values in ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))


def head():
    hidden = [layer for _ in range(2) for layer in (nn.Conv2d(256, 256, 3, padding=1), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Conv2d(256, 8, 3, padding=1))


class PlainP2PNet(nn.Module):
    """`live_only` leaves out the two pyramid outputs that nothing reads, and the lateral that feeds one."""

    def __init__(self, live_only=False):
        super().__init__()
        layers = torchvision.models.vgg16_bn().features
        self.stages = nn.ModuleList([layers[:23], layers[23:33], layers[33:43]])
        self.laterals = nn.ModuleList(nn.Conv2d(channels, 256, 1) for channels in (256, 512, 512))
        self.outputs = nn.ModuleList(nn.Conv2d(256, 256, 3, padding=1) for _ in range(3))
        self.regression, self.classification = head(), head()
        self.live_only = live_only

    def forward(self, images):
        levels = []
        for stage in self.stages:
            levels.append(images := stage(images))
        coarse = self.laterals[2](levels[2])
        middle = self.laterals[1](levels[1]) + F.interpolate(coarse, scale_factor=2)
        features = self.outputs[1](middle)
        if not self.live_only:
            self.outputs[0](self.laterals[0](levels[0]) + F.interpolate(middle, scale_factor=2))
            self.outputs[2](coarse)

        offsets, logits = (
            branch(features).permute(0, 2, 3, 1).reshape(len(images), -1, 2)
            for branch in (self.regression, self.classification)
        )
        rows, columns = (range(length) for length in features.shape[2:])
        references = [(8 * j + x, 8 * i + y) for i in rows for j in columns for y in (2, 6) for x in (2, 6)]
        return torch.tensor(references) + 100 * offsets, logits


def load_batch(records, side=128, crops_per_image=4):
    """Decode, normalise and rescale each whole image, then cut its crops."""
    crops, targets = [], []
    for record in records:
        rgb = cv2.cvtColor(cv2.imread(str(record.path)), cv2.COLOR_BGR2RGB)
        image, heads = (
            (torch.from_numpy(rgb).permute(2, 0, 1) / 255 - MEAN) / STD,
            torch.tensor(record.points),
        )
        scale = 0.7 + 0.6 * torch.rand(()).item()
        if scale * min(record.size) > side:
            image = F.interpolate(image[None], scale_factor=scale, mode="bilinear", align_corners=True)[0]
            heads = heads * scale
        for _ in range(crops_per_image):
            top, left = (torch.randint(length - side + 1, ()).item() for length in image.shape[1:])
            points = heads - torch.tensor([left, top])
            crops.append(image[:, top : top + side, left : left + side])
            targets.append(points[((points >= 0) & (points <= side)).all(1)])
    return torch.stack(crops).contiguous(), targets


def training_step(network, optimizer, records):
    """As in the official code, only the classification loss is applied."""
    images, targets = load_batch(records)
    points, logits = network(images)
    labels = torch.zeros(logits.shape[:2], dtype=torch.long)
    with torch.no_grad():
        for crop, (matched, _) in enumerate(match_whole_batch(points, logits.softmax(-1)[..., 1], targets)):
            labels[crop, matched] = 1
    optimizer.zero_grad()
    F.cross_entropy(logits.mT, labels, torch.tensor([0.5, 1.0])).backward()
    nn.utils.clip_grad_norm_(network.parameters(), 0.1)
    optimizer.step()
