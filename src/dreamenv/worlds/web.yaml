version: 1
domain: web
description: A browser on a small tea shop. It has search, a basket, and a checkout that asks for an address.
task: Buy the cheapest green tea that is in stock.
state:
  teas:
    - {name: Sencha, kind: green, price: $8.50, stock: 12}
    - {name: Gunpowder, kind: green, price: $6.00, stock: 0}
    - {name: Dragon Well, kind: green, price: $11.00, stock: 4}
    - {name: Assam, kind: black, price: $7.25, stock: 30}
  basket: []
screen: |
  ### Page
  - Page URL: https://teashop.example/
  - Page Title: The Tea Shop
  ### Snapshot
  ```yaml
  - banner [ref=e1]:
    - searchbox "Search teas" [ref=e2]
    - link "Basket (0)" [ref=e3]
  - main [ref=e4]:
    - heading "This week" [level=1] [ref=e5]
    - link "Sencha, $8.50" [ref=e6]
    - button "Add Sencha to basket" [ref=e7]
    - link "Assam, $7.25" [ref=e8]
    - button "Add Assam to basket" [ref=e9]
  ```
suggestions:
  - browser_click(element="Add Sencha to basket", ref="e7")
  - browser_type(element="Search teas", ref="e2", text="green", submit=True)
