"""Library -> Index: BM25F postings and vectors, in immutable segments. Importing this loads NumPy."""

from skillsurface.retrieval.index import bm25f, quantisation
from skillsurface.retrieval.index.analyser import STOP_WORDS, is_cjk, term_key, terms
from skillsurface.retrieval.index.corpus import Corpus, Numbers
from skillsurface.retrieval.index.dense import DenseIndex, Vectors
from skillsurface.retrieval.index.document import Document, read_document, referrals, split_description
from skillsurface.retrieval.index.encoders import NO_ENCODER, Encoder, Vector, load_encoder
from skillsurface.retrieval.index.index import Index, IndexCache
from skillsurface.retrieval.index.lexical import LexicalIndex, Scores
from skillsurface.retrieval.index.quantisation import Codes
from skillsurface.retrieval.index.segments import SegmentStore
from skillsurface.retrieval.index.stuffing import is_stuffed
from skillsurface.retrieval.index.vocabulary import Vocabulary
