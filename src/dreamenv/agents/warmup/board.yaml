# What the tool-calling board is made of. A blank in a request is an argument, drawn from the values of its name.
values:
  city: [Oslo, Lima, Cairo, Perth, Quito, Hanoi, Porto, Accra, Riga, Kyoto, Dakar, Leeds, Tunis, Graz, Malmo, Pune]
  item: [rope, kettle, ladder, candle, hammer, blanket, basket, pencil, mirror, bucket, helmet, carpet, shovel, towel]
  user: [amara, bruno, chen, dalia, emil, farah, goran, hana, ivan, jonas, keiko, lena, marco, nadia, omar, priya]
  room: [kitchen, garage, attic, cellar, hall, office, porch, studio, library, pantry, nursery, workshop]
  service: [nginx, redis, postgres, billing, mailer, gateway, scheduler, indexer, metrics, uploads, search, backup]
  team: [sales, support, design, legal, finance, research, security, platform]
  ticket: [T-12, T-27, T-31, T-48, T-53, T-66, T-74, T-85, T-90, T-103, T-219, T-340]
  count: [2, 3, 4, 5, 6, 8, 9, 12, 15, 24]
  degrees: [16, 17, 18, 19, 20, 21, 22, 23]
reads:  # each answers with one number, under this name
  get_temperature: {does: Gives the temperature in a city., asks: "What is the temperature in {city}?", gives: celsius}
  get_population: {does: Gives the population of a city., asks: "How many people live in {city}?", gives: thousands}
  get_stock: {does: Gives the stock of an item., asks: "How many of the {item} are in stock?", gives: stock}
  get_balance: {does: Gives a user's balance., asks: "What is the balance of the user {user}?", gives: balance}
  get_humidity: {does: Gives the humidity in a room., asks: "How humid is the {room}?", gives: percent}
  get_uptime: {does: Gives a service's uptime in days., asks: "For how many days has {service} been up?", gives: days}
writes:
  restart_service: {does: Restarts a service., asks: "Restart {service}."}
  stop_service: {does: Stops a service., asks: "Stop {service}."}
  close_ticket: {does: Closes a ticket., asks: "Close the ticket {ticket}."}
  reopen_ticket: {does: Reopens a closed ticket., asks: "Reopen the ticket {ticket}."}
  lock_account: {does: Locks a user's account., asks: "Lock the account of {user}."}
  reset_password: {does: Resets a user's password., asks: "Reset the password of {user}."}
  light_on: {does: Turns on the light in a room., asks: "Turn on the light in the {room}."}
  add_to_cart: {does: Puts an item in the cart., asks: "Put the {item} in the cart."}
  order_item: {does: Orders a number of an item., asks: "Order {count} of the {item}."}
  set_heating: {does: Sets a room's temperature., asks: "Heat the {room} to {degrees} degrees."}
  assign_ticket: {does: Gives a ticket to a team., asks: "Hand the ticket {ticket} over to {team}."}
  book_hotel: {does: Books a hotel for a count of nights., asks: "Book {count} nights in {city}."}
  add_member: {does: Adds a user to a team., asks: "Make {user} a member of {team}."}
  scale_service: {does: Sets a service's count of copies., asks: "Run {count} copies of {service}."}
lookups:  # each answers with an argument for another call, which the request only describes
  get_owner: {does: Gives the user who owns a ticket., asks: "the owner of {ticket}", gives: user}
  get_home: {does: Gives the city where a user lives., asks: "the city where {user} lives", gives: city}
  get_affected: {does: Gives the service that a ticket is about., asks: "the service that {ticket} is about", gives: service}
  get_latest: {does: Gives the latest ticket of a team., asks: "that {team} opened last", gives: ticket}
