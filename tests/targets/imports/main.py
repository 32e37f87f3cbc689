import shop

print(len(shop.prices.TABLE))
