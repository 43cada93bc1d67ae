from .runner import replicate as replicate
