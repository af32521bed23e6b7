from .counting import score_counts as score_counts
from .localisation import score_matches as score_matches
from .nap import score_nap as score_nap
from .retrieval import distance_blocks as distance_blocks
from .retrieval import rank_matches as rank_matches
from .retrieval import score_embeddings as score_embeddings
from .retrieval import score_retrieval as score_retrieval
