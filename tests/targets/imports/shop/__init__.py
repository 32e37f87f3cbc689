from . import names, prices

__all__ = ["names", "prices"]
