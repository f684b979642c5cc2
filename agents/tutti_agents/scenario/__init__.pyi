from .offline import Generator as Generator
