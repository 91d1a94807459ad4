"""The earlier name of `MerchantMoment`."""

from periscore.transactions.merchant_moment import MerchantMoment as Assessment

__all__ = ["Assessment"]
