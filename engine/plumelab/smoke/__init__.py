"""Smoke segmentation by autologistic regression (Wolters and Dean).

Names load on first use, so that importing one part does not pay for the others.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
