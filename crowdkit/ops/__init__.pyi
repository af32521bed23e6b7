from .matching import match_points as match_points
from .reranking import rerank as rerank
from .reranking import reranked_blocks as reranked_blocks
