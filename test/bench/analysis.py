# The analysis whose replies are counted in tokens. Its mistakes are on purpose.
# ruff: noqa
# %%
import numpy as np
import pandas as pd

rng = np.random.default_rng(7)
n = 5000
pd.DataFrame(
    {
        "order_id": np.arange(100001, 100001 + n),
        "date": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 728, n), "D"),
        "region": rng.choice(["North", "South", "East", "West"], n),
        "product": rng.choice(["Desk", "Chair", "Lamp", "Monitor arm", "Shelf", "Cable tray"], n),
        "channel": rng.choice(["web", "store", "partner"], n, p=[0.5, 0.3, 0.2]),
        "customer": [f"C{i:04}" for i in rng.integers(0, 900, n)],
        "units": rng.integers(1, 12, n),
        "unit_price": rng.gamma(4, 22, n).round(2),
        "discount": np.where(rng.random(n) < 0.04, np.nan, rng.choice([0, 0.05, 0.1, 0.2], n)),
    }
).to_csv("orders.csv", index=False)
# %%
df = pd.read_csv("order.csv")
# %%
df = pd.read_csv("orders.csv", parse_dates=["date"])
df.shape
# %%
df.head()
# %%
df.dtypes
# %%
df.info()
# %%
df.describe()
# %%
df.isna().sum()
# %%
df["region"].value_counts()
# %%
df["price"].mean()
# %%
df["unit_price"].mean()
# %%
df["discount"] = df["discount"].fillna(0)
df["revenue"] = (df.units * df.unit_price * (1 - df.discount)).round(2)
# %%
df.nlargest(5, "revenue")
# %%
df.groupby("regoin").revenue.sum()
# %%
df.groupby("region").revenue.sum().sort_values(ascending=False)
# %%
df.groupby("product").agg(
    orders=("order_id", "count"), units=("units", "sum"), revenue=("revenue", "sum")
)
# %%
df.pivot_table(index="product", columns="region", values="revenue", aggfunc="sum").round(0)
# %%
pd.crosstab(df.channel, df.region, normalize="index").round(3)
# %%
monthly = df.groupby(df.date.dt.to_period("M")).revenue.sum().round(0)
monthly
# %%
monthly.pct_change().describe()
# %%
df.groupby(["region", "channel"]).revenue.agg(["mean", "median", "count"]).round(1)
# %%
df.corr()
# %%
df.corr(numeric_only=True).round(2)
# %%
customers = df.groupby("customer").agg(
    orders=("order_id", "count"), spent=("revenue", "sum"), last=("date", "max")
)
customers
# %%
custmers.spent.quantile([0.5, 0.9])
# %%
customers.spent.quantile([0.25, 0.5, 0.75, 0.9, 0.99])
# %%
top = customers.nlargest(10, "spent")
print(f"The top ten spent {top.spent.sum():,.0f}, or {top.spent.sum() / df.revenue.sum():.1%}")
top
# %%
df[df.discount > 0.1 & df.units > 5]
# %%
df[(df.discount > 0.1) & (df.units > 5)]
# %%
df.duplicated(["customer", "date"]).sum()
# %%
targets = pd.DataFrame({"Region": ["North", "South", "East", "West"], "target": [6e5] * 4})
df.merge(targets, on="region")
# %%
result = df.groupby("region", as_index=False).revenue.sum()
result = result.merge(targets, left_on="region", right_on="Region").drop(columns="Region")
result.assign(share=(result.revenue / result.target).round(3))
# %%
for channel, group in df.groupby("channel"):
    print(channel, len(group), round(group.revenue.mean(), 2))
# %%
df.customer.astype(int)
# %%
df.groupby(df.date.dt.day_name()).revenue.mean().round(1)
# %%
slope, intercept = np.polyfit(range(len(monthly)), monthly.values, 1)
print(f"{slope:.1f} a month, from {intercept:.0f}")
# %%
pd.cut(df.unit_price, [0, 50, 100, 200, 1000]).value_counts().sort_index()
# %%
print(df.sample(5, random_state=1))
# %%
result.to_csv("regions.csv", index=False)
# %%
{"orders": len(df), "revenue": round(float(df.revenue.sum())), "customers": len(customers)}
