"""What the shop keeps."""

from django.db import models


class Named(models.Model):
    name = models.CharField(max_length=60)

    class Meta:
        abstract = True
        ordering = ("name",)

    def __str__(self) -> str:
        return str(self.name)


class Tag(Named):
    pass


class Customer(Named):
    email = models.EmailField()
    website = models.URLField(blank=True)
    born = models.DateField(null=True, blank=True)


class Product(Named):
    slug = models.SlugField(unique=True)
    price = models.DecimalField(max_digits=8, decimal_places=2)
    on_sale = models.BooleanField(default=True)
    description = models.TextField(blank=True)
    tags = models.ManyToManyField(Tag, blank=True)


class Order(models.Model):
    customer = models.ForeignKey(Customer, models.PROTECT)
    placed = models.DateTimeField()
    state = models.CharField(max_length=4, choices=[(each, each) for each in ("open", "paid", "sent")], default="open")


class Line(models.Model):
    order = models.ForeignKey(Order, models.CASCADE)
    product = models.ForeignKey(Product, models.CASCADE)
    quantity = models.PositiveIntegerField(default=1)
