from .networks.rate import RateNetwork as RateNetwork
from .observers.priors import ConservativePrior as ConservativePrior
from .observers.priors import FixedCriterion as FixedCriterion
from .observers.priors import LearnedPrior as LearnedPrior
from .observers.relevance import LearningProbabilistic as LearningProbabilistic
from .observers.relevance import Probabilistic as Probabilistic
from .observers.relevance import RandomChoice as RandomChoice
from .observers.relevance import Signal as Signal
