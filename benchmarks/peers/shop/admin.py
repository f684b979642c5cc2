"""Switches on the admin's usual features. It adds no code of its own."""

from django.contrib import admin

from benchmarks.peers.shop.models import Customer, Line, Order, Product, Tag


class Lines(admin.TabularInline):
    model = Line
    extra = 1
    raw_id_fields = ("product",)


admin.site.site_url = None
admin.site.register(Tag)
admin.site.register(Customer, list_display=("name", "email", "born"), search_fields=("name", "email"))
admin.site.register(
    Product,
    list_display=("name", "price", "on_sale"),
    list_editable=("on_sale",),
    list_filter=("on_sale", "tags"),
    list_per_page=8,
    search_fields=("name",),
    prepopulated_fields={"slug": ("name",)},
    filter_horizontal=("tags",),
    save_as=True,
)
admin.site.register(
    Order,
    list_display=("id", "customer", "placed", "state"),
    list_filter=("state", "placed"),
    date_hierarchy="placed",
    autocomplete_fields=("customer",),
    inlines=(Lines,),
)
