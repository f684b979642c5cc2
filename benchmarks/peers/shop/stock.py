"""What is in the shop at the start."""

from datetime import UTC, datetime

from django.contrib.auth.models import Group, User

from benchmarks.peers.shop.models import Customer, Line, Order, Product, Tag

_GOODS = ("Apple", "Bread", "Cheese", "Dates", "Eggs", "Flour", "Grapes", "Honey", "Jam", "Kale", "Lentils", "Milk")


def fill() -> None:
    User.objects.create_superuser("keeper", "keeper@example.org", "keeper")
    User.objects.create_user("clerk", "clerk@example.org").groups.add(Group.objects.create(name="Clerks"))
    tags = [Tag.objects.create(name=name) for name in ("Fresh", "Local", "Organic")]
    people = [Customer.objects.create(name=name, email=f"{name}@example.org") for name in ("Ann", "Bo", "Cy", "Di")]
    for number, name in enumerate(_GOODS):
        product = Product.objects.create(name=name, slug=name.lower(), price=number + 1, on_sale=number % 4 > 0)
        product.tags.add(tags[number % len(tags)])
        if number % 2:
            placed = datetime(2023 + number // 6, number, number, 12, tzinfo=UTC)
            order = Order.objects.create(customer=people[number % 3], placed=placed)
            Line.objects.create(order=order, product=product, quantity=number)
