# The built-in themes. Tables are as in spec.py, and a table's first three columns are in every world that has it.
regions: ["{} Isles", "{} Coast", "{} Marches", "{} Republic", "{} Cantons", "{} Peninsula", "Free {} Provinces"]
towns: [[town, towns], [borough, boroughs], [township, townships], [settlement, settlements], [parish, parishes]]
bodies:
- [society, societies, ["{} Society", "{} Institute", "{} Fellowship", "Royal {} Society"]]
- [company, companies, ["{} Company", "{} Brothers", "{} Holdings", "{} Partners"]]
- [trust, trusts, ["{} Trust", "{} Foundation", "{} Endowment", "{} Bequest"]]
- [guild, guilds, ["{} Guild", "{} League", "Worshipful {} Guild", "{} Lodge"]]
- [cooperative, cooperatives, ["{} Cooperative", "{} Union", "{} Mutual", "{} Collective"]]
shared:
- &place {label: location, to: town, phrases: ["lies near {}", "is found just outside {}", "is a short walk from {}"]}
- &owner {label: owner, to: body, phrases: ["belongs to {}", "is owned by {}", "is the property of {}"]}
- &patron {label: patron, to: body, phrases: ["was funded by {}", "owes its funding to {}", "had the backing of {}"]}

town:
  noun: town
  plural: towns
  names: ["{}", "{}ford", "{}by", "Upper {}", "{} Cross", "{}wick", "New {}", "{}stead", "{} Green"]
  columns:
  - {label: population, range: [420, 68000],
     phrases: ["has {} inhabitants", "is home to {} people", "counts {} residents"]}
  - {label: year of founding, years: [-320, -40], phrases: ["was founded in {}", "was first settled in {}"]}
  - {label: chief trade, choices: [weaving, tanning, brewing, glassblowing, ropemaking, saddlery],
     phrases: ["lives chiefly by {}", "made its living from {}"]}
  - {label: yearly rainfall, range: [380, 2400], unit: millimetres,
     phrases: ["gets {} of rain a year", "has a yearly rainfall of {}"]}
  - {label: year of charter, years: [3, 35], phrases: ["received its charter in {}", "was granted a charter in {}"]}
  - {label: number of inns, range: [2, 34], phrases: ["has {} inns", "lodges its guests in {} inns"]}
  - {label: number of wells, range: [2, 48], phrases: ["draws on {} public wells", "keeps up {} public wells"]}
  asides:
  - The market square fills early.
  - Strangers are given directions at length.
  - The bakery is worth a detour.
  - Washing hangs across the back lanes.
  - The streets seem to have been planned by cattle.
  - Evenings are quiet, apart from the rooks.

person:
  noun: person
  plural: people
  columns:
  - {label: birthplace, to: town, phrases: ["was born in {}", "was a native of {}", "came into the world at {}"]}
  - {label: year of birth, years: [0, 24], phrases: ["was born in the year {}", "has a birth record dated {}"]}
  - {label: number of letters, range: [12, 940], phrases: ["left {} letters", "is known from {} surviving letters"]}
  - {label: number of pupils, range: [2, 36], phrases: ["trained {} pupils", "passed the craft on to {} pupils"]}
  - {label: pastime, choices: [chess, fencing, archery, embroidery, juggling, falconry],
     phrases: ["was devoted to {}", "gave spare hours to {}"]}
  - {label: instrument, choices: [cello, flute, harp, bassoon, mandolin],
     phrases: ["played the {}", "practised the {} after supper"]}
  - {label: year of decoration, years: [32, 52], phrases: ["was decorated in {}", "received the civic medal in {}"]}
  asides:
  - Friends recalled a dry sense of humour.
  - The handwriting defeats many researchers.
  - A portrait survives, and is said to be unfair.
  - Colleagues learned not to call before breakfast.
  - A full biography has yet to be written.
  - Anecdotes abound, and few can be checked.

body:
  noun: body
  plural: bodies
  names: ["{} Society"]
  columns:
  - {label: seat, to: town, phrases: ["has its seat in {}", "is run from {}", "keeps its offices in {}"]}
  - {label: number of staff, range: [6, 420], phrases: ["has a staff of {}", "employs {} people"]}
  - {label: founder, to: person, phrases: ["was founded by {}", "was set up by {}"]}
  - {label: year of founding, years: [0, 7], phrases: ["was founded in {}", "was established in {}"]}
  - {label: starting capital, range: [900, 90000], unit: crowns,
     phrases: ["began with a capital of {}", "started out with {}"]}
  - {label: number of branches, range: [2, 26], phrases: ["has {} branches", "works through {} branches"]}
  - {label: badge, choices: [stag, swan, wheatsheaf, lion, crescent],
     phrases: ["has a {} on its badge", "seals its papers with a {}"]}
  asides:
  - The minutes are kept in good order.
  - The annual dinner runs late.
  - Its letterhead is much admired.
  - Researchers may see the ledgers by appointment.

themes:
- subject: seafaring
  era: [1760, 1860]
  people: [mariner, mariners]
  tables:
  - noun: lighthouse
    plural: lighthouses
    names: ["{} Light", "{} Point Light", "{} Rock", "{} Head Light", "{} Beacon"]
    columns:
    - *place
    - {label: height, range: [9, 64], unit: metres, phrases: ["stands {} tall", "rises {} above its footing"]}
    - {label: first keeper, to: person, phrases: ["was first kept by {}", "had {} as its first keeper"]}
    - {label: year of first lighting, years: [0, 9], phrases: ["was first lit in {}", "first showed its lamp in {}"]}
    - {label: beam range, range: [6, 31], unit: nautical miles,
       phrases: ["can be seen from {} away", "throws its beam {} out to sea"]}
    - {label: lens type, choices: [dioptric, catoptric, catadioptric, hyperradiant],
       phrases: ["has a {} lens", "shines through {} optics"]}
    - *owner
    asides:
    - Gulls nest along the gallery rail.
    - The path to the door floods at spring tides.
    - The logbooks smell faintly of lamp oil.
    - Fishing crews still touch their caps in passing.
  - noun: ship
    plural: ships
    names: ["{} Star", "Fair {}", "{} Venture", "Spirit {}", "{} Rose"]
    columns:
    - {label: captain, to: person, phrases: ["was commanded by {}", "sailed under {}"]}
    - {label: tonnage, range: [90, 2400], unit: tons, phrases: ["measures {}", "was rated at {}"]}
    - {label: home port, to: town, phrases: ["sailed out of {}", "was registered at {}"]}
    - {label: year of launch, years: [0, 12], phrases: ["was launched in {}", "left the slipway in {}"]}
    - {label: rig, choices: [barque, brig, schooner, ketch, sloop, cutter],
       phrases: ["was rigged as a {}", "carried the sails of a {}"]}
    - {label: number of officers, range: [2, 12], phrases: ["carried {} officers", "had cabins for {} officers"]}
    - {label: number of deckhands, range: [6, 70], phrases: ["carried {} deckhands", "was worked by {} deckhands"]}
    - {label: crew size, of: [number of officers, number of deckhands],
       phrases: ["had a crew of {}", "sailed with {} hands in all"]}
    - *owner
    asides:
    - A model of the hull sits in a tavern window.
    - The figurehead was repainted every spring.
    - Shanties about the cook are still sung.
    - The bell survives, a little dented.

- subject: railways
  era: [1815, 1880]
  people: [engineer, engineers]
  tables:
  - noun: railway line
    plural: railway lines
    names: ["{} Line", "{} Valley Line", "{} Branch", "{} Loop"]
    columns:
    - {label: chief engineer, to: person, phrases: ["was laid out by {}", "was engineered by {}"]}
    - {label: route length, range: [8, 320], unit: kilometres, phrases: ["runs for {}", "covers {} of track"]}
    - {label: terminus, to: town, phrases: ["ends at {}", "has its terminus at {}"]}
    - {label: year of opening, years: [0, 8], phrases: ["opened in {}", "carried its first passengers in {}"]}
    - {label: number of tunnels, range: [2, 24], phrases: ["passes through {} tunnels", "has {} tunnels"]}
    - {label: gauge, choices: [narrow, standard, broad], phrases: ["was laid to {} gauge", "uses {} gauge"]}
    - *owner
    asides:
    - Foxgloves crowd the cuttings in summer.
    - Old timetables are prized by collectors.
    - Sheep have always been a cause of delay.
    - The signal boxes were known for their geraniums.
  - noun: locomotive
    plural: locomotives
    names: ["{} Flyer", "{} Express", "Mighty {}", "{} Comet"]
    columns:
    - {label: home line, to: railway line, phrases: ["worked on {}", "hauled trains on {}"]}
    - {label: top speed, range: [40, 160], unit: kilometres an hour, phrases: ["could reach {}", "was timed at {}"]}
    - {label: designer, to: person, phrases: ["was designed by {}", "came from the drawing board of {}"]}
    - {label: year of delivery, years: [0, 10], phrases: ["was delivered in {}", "entered service in {}"]}
    - {label: livery, choices: [maroon, ochre, indigo, vermilion, olive],
       phrases: ["was painted {}", "wore a livery of {}"]}
    - {label: engine weight, range: [20, 110], unit: tonnes,
       phrases: ["weighs {} without its tender", "has an engine of {}"]}
    - {label: tender weight, range: [8, 50], unit: tonnes,
       phrases: ["pulls a tender of {}", "has a tender weighing {}"]}
    - {label: total weight, of: [engine weight, tender weight], unit: tonnes,
       phrases: ["weighs {} with its tender", "comes to {} in working order"]}
    asides:
    - Drivers spoke fondly of the whistle.
    - The nameplate was polished daily.
    - Children waved from every bridge.
    - Firemen fried their breakfast on the shovel.

- subject: astronomy
  era: [1780, 1910]
  people: [astronomer, astronomers]
  tables:
  - noun: observatory
    plural: observatories
    names: ["{} Observatory", "Mount {} Observatory", "{} Dome", "{} Sky Station"]
    columns:
    - *place
    - {label: altitude, range: [120, 3900], unit: metres,
       phrases: ["sits {} above sea level", "was built at an altitude of {}"]}
    - {label: first director, to: person, phrases: ["was first directed by {}", "had {} as its first director"]}
    - {label: year of first light, years: [0, 8], phrases: ["saw first light in {}", "began observing in {}"]}
    - {label: aperture, range: [15, 250], unit: centimetres,
       phrases: ["has a telescope with an aperture of {}", "observes through an aperture of {}"]}
    - {label: mounting, choices: [equatorial, altazimuth, meridian],
       phrases: ["favours the {} mounting", "has its telescope on the {} plan"]}
    - *patron
    asides:
    - The night staff keep a kettle on the stairs.
    - Cloud is the usual complaint in the diaries.
    - The shutters groan in cold weather.
    - Visitors are asked to shade their lanterns.
  - noun: comet
    plural: comets
    names: ["Comet {}", "{} Wanderer", "Great {} Comet"]
    columns:
    - {label: discovery site, to: observatory, phrases: ["was first seen from {}", "was picked up at {}"]}
    - {label: orbital period, range: [4, 900], unit: years, phrases: ["returns every {}", "takes {} to circle the sun"]}
    - {label: discoverer, to: person, phrases: ["was discovered by {}", "was first reported by {}"]}
    - {label: year of discovery, years: [0, 12], phrases: ["was discovered in {}", "entered the catalogues in {}"]}
    - {label: tail length, range: [2, 60], unit: degrees, phrases: ["showed a tail of {}", "trailed across {} of sky"]}
    - {label: time in view, range: [9, 240], unit: nights, phrases: ["stayed in view for {}", "was followed for {}"]}
    asides:
    - The first sketches were made on the back of a menu.
    - Almanac sellers did well out of it.
    - The plates are kept in a cool cellar.
    - Poets made rather too much of it.

- subject: theatre
  era: [1700, 1910]
  people: [dramatist, dramatists]
  tables:
  - noun: playhouse
    plural: playhouses
    names: ["{} Theatre", "{} Playhouse", "Royal {}", "{} Pavilion"]
    columns:
    - *place
    - {label: stalls capacity, range: [80, 700], unit: seats,
       phrases: ["has {} in the stalls", "fits {} into its stalls"]}
    - *owner
    - {label: year of opening, years: [0, 8], phrases: ["opened in {}", "first raised its curtain in {}"]}
    - {label: balcony capacity, range: [40, 450], unit: seats,
       phrases: ["has {} in the balcony", "fits {} into its balcony"]}
    - {label: total capacity, of: [stalls capacity, balcony capacity], unit: seats,
       phrases: ["holds {} in all", "has a full house of {}"]}
    - {label: year of renovation, years: [8, 25], phrases: ["was renovated in {}", "was refitted in {}"]}
    asides:
    - The stage door is hard to find.
    - Ushers insist that there is a ghost.
    - The chandelier is lowered for dusting.
    - Old playbills line the stairs.
  - noun: play
    plural: plays
    names: ["{} Returns", "Poor {}", "{} Unmasked", "Lady {}", "{} Betrayed"]
    columns:
    - {label: author, to: person, phrases: ["was written by {}", "is the work of {}"]}
    - {label: first run, range: [5, 420], unit: performances, phrases: ["first ran for {}", "had an opening run of {}"]}
    - {label: premiere venue, to: playhouse, phrases: ["had its premiere at {}", "was first staged at {}"]}
    - {label: year of premiere, years: [0, 10], phrases: ["was first performed in {}", "reached the stage in {}"]}
    - {label: genre, choices: [farce, tragedy, melodrama, satire, masque], phrases: ["is a {}", "was billed as a {}"]}
    - {label: cast size, range: [3, 34], phrases: ["calls for {} actors", "has parts for {} players"]}
    asides:
    - The prompt book is thick with pencil marks.
    - Critics disagreed about the ending.
    - Amateurs revive it now and then.
    - A line from the prologue became a catchphrase.

- subject: winemaking
  era: [1780, 1920]
  people: [vintner, vintners]
  tables:
  - noun: vineyard
    plural: vineyards
    names: ["{} Estate", "Clos {}", "{} Slopes", "{} Terraces"]
    columns:
    - *place
    - {label: planted area, range: [3, 140], unit: hectares, phrases: ["has {} under vines", "spreads over {}"]}
    - {label: first grower, to: person, phrases: ["was planted by {}", "was first tended by {}"]}
    - {label: year of planting, years: [0, 8], phrases: ["was planted in {}", "got its first vines in {}"]}
    - {label: soil, choices: [chalk, schist, loess, gravel, marl], phrases: ["grows on {}", "is rooted in {}"]}
    - *owner
    asides:
    - Roses mark the ends of the rows.
    - Pickers are fed at a shared table.
    - Starlings are the standing enemy.
    - The cellar door sticks in wet weather.
  - noun: wine
    plural: wines
    names: ["{} Reserve", "Cuvee {}", "{} Blanc", "{} Rouge"]
    columns:
    - {label: source vineyard, to: vineyard, phrases: ["comes from {}", "is pressed from the grapes of {}"]}
    - {label: yearly output, range: [600, 48000], unit: bottles,
       phrases: ["fills {} a year", "is made in batches of {}"]}
    - {label: blender, to: person, phrases: ["was first blended by {}", "owes its recipe to {}"]}
    - {label: first vintage, years: [3, 12], phrases: ["was first bottled in {}", "began with the vintage of {}"]}
    - {label: time in cask, range: [4, 48], unit: months, phrases: ["rests for {} in cask", "is matured for {}"]}
    - {label: leading aroma, choices: [quince, damson, cedar, liquorice, elderflower],
       phrases: ["smells chiefly of {}", "opens with a scent of {}"]}
    asides:
    - The label has hardly changed.
    - Opinions differ on whether to decant it.
    - It turns up at weddings.
    - The corks are stamped by hand.

- subject: mountaineering
  era: [1820, 1920]
  people: [climber, climbers]
  tables:
  - noun: peak
    plural: peaks
    names: ["Mount {}", "{} Horn", "{} Pike", "{} Spire"]
    columns:
    - {label: elevation, range: [1400, 6900], unit: metres, phrases: ["rises to {}", "tops out at {}"]}
    - {label: base for ascents, to: town, phrases: ["is approached from {}", "is usually climbed from {}"]}
    - {label: summit rock, choices: [gneiss, basalt, dolomite, gabbro, quartzite],
       phrases: ["has a summit of {}", "is capped with {}"]}
    - {label: number of routes, range: [2, 28], phrases: ["offers {} recognised routes", "can be climbed by {} routes"]}
    - {label: number of glaciers, range: [2, 9], phrases: ["feeds {} glaciers", "carries {} glaciers"]}
    asides:
    - Cloud gathers on the ridge by noon.
    - Shepherds have their own name for it.
    - Choughs follow anyone with a sandwich.
    - Painters prefer the evening view.
  - noun: expedition
    plural: expeditions
    names: ["{} Expedition", "{} Traverse", "{} Reconnaissance"]
    columns:
    - {label: objective, to: peak, phrases: ["set out for {}", "made its attempt on {}"]}
    - {label: duration, range: [6, 130], unit: days, phrases: ["lasted {}", "was away for {}"]}
    - {label: leader, to: person, phrases: ["was led by {}", "had {} at its head"]}
    - {label: year of departure, years: [0, 14], phrases: ["set off in {}", "took to the field in {}"]}
    - {label: number of guides, range: [2, 14], phrases: ["engaged {} guides", "relied on {} guides"]}
    - {label: number of porters, range: [4, 90], phrases: ["hired {} porters", "was supplied by {} porters"]}
    - {label: number of hired hands, of: [number of guides, number of porters],
       phrases: ["had {} hired hands in all", "paid wages to {} people"]}
    - *patron
    asides:
    - The diaries dwell on the food.
    - A tent was lost to the wind.
    - The photographs were shown at lantern lectures.
    - Everyone came home thinner.

- subject: cinema
  era: [1885, 1925]
  people: [film maker, film makers]
  tables:
  - noun: studio
    plural: studios
    names: ["{} Pictures", "{} Studios", "{} Films", "{} Picture Works"]
    columns:
    - *place
    - {label: number of stages, range: [2, 22], phrases: ["has {} sound stages", "shoots on {} stages"]}
    - {label: first producer, to: person, phrases: ["was first run by {}", "had {} as its first producer"]}
    - {label: year of opening, years: [0, 8], phrases: ["opened in {}", "began shooting in {}"]}
    - {label: backlot area, range: [2, 80], unit: hectares,
       phrases: ["has a backlot of {}", "keeps {} for outdoor sets"]}
    - *owner
    asides:
    - The canteen appears in several pictures.
    - Painted skies lean against the fence.
    - The gatekeeper knew every face.
    - Props are never thrown away.
  - noun: film
    plural: films
    names: ["{} Nights", "Farewell {}", "{} Junction", "Midnight {}", "{} Calling"]
    columns:
    - {label: director, to: person, phrases: ["was directed by {}", "was made under the direction of {}"]}
    - {label: running time, range: [62, 190], unit: minutes, phrases: ["runs for {}", "lasts {} on screen"]}
    - {label: production studio, to: studio, phrases: ["was produced at {}", "came out of {}"]}
    - {label: year of release, years: [0, 12], phrases: ["was released in {}", "reached cinemas in {}"]}
    - {label: genre, choices: [western, thriller, musical, comedy, romance], phrases: ["is a {}", "was billed as a {}"]}
    - {label: home audience, range: [9000, 400000], unit: tickets,
       phrases: ["sold {} at home", "had domestic sales of {}"]}
    - {label: foreign audience, range: [2000, 250000], unit: tickets,
       phrases: ["sold {} abroad", "had foreign sales of {}"]}
    - {label: total audience, of: [home audience, foreign audience], unit: tickets,
       phrases: ["sold {} in all", "had worldwide sales of {}"]}
    asides:
    - The poster still turns up in junk shops.
    - A reel was once found in a barn.
    - The rain was supplied by the fire brigade.
    - Audiences left humming the theme.

- subject: botany
  era: [1720, 1900]
  people: [botanist, botanists]
  tables:
  - noun: garden
    plural: gardens
    names: ["{} Gardens", "{} Arboretum", "{} Physic Garden", "{} Park"]
    columns:
    - *place
    - {label: area, range: [2, 120], unit: hectares, phrases: ["covers {}", "extends over {}"]}
    - {label: first curator, to: person, phrases: ["was first curated by {}", "had {} as its first curator"]}
    - {label: year of opening, years: [0, 8], phrases: ["opened in {}", "first unlocked its gates in {}"]}
    - {label: number of glasshouses, range: [2, 18], phrases: ["has {} glasshouses", "heats {} glasshouses"]}
    - *patron
    asides:
    - The labels are written in a careful hand.
    - A heron patrols the pond.
    - Cuttings go missing on open days.
    - The potting shed is out of bounds.
  - noun: cultivar
    plural: cultivars
    names: ["{} Beauty", "{} Glory", "Sweet {}", "{} Blush"]
    columns:
    - {label: garden of origin, to: garden, phrases: ["was raised at {}", "first flowered at {}"]}
    - {label: mature height, range: [15, 240], unit: centimetres, phrases: ["grows to {}", "reaches {} when mature"]}
    - {label: breeder, to: person, phrases: ["was bred by {}", "was selected by {}"]}
    - {label: year of introduction, years: [1, 14],
       phrases: ["was introduced in {}", "was first offered for sale in {}"]}
    - {label: flower colour, choices: [crimson, apricot, lilac, ivory, saffron],
       phrases: ["bears {} flowers", "blooms in {}"]}
    - {label: petal count, range: [5, 90], phrases: ["has {} petals to a bloom", "opens into {} petals"]}
    - {label: flowering time, range: [10, 120], unit: days, phrases: ["flowers for {}", "stays in bloom for {}"]}
    asides:
    - Bees seem to approve.
    - It sulks if it is moved.
    - Seed catalogues flatter it a little.
    - Cottage growers pass it over the fence.

- subject: aviation
  era: [1880, 1905]
  people: [aviator, aviators]
  tables:
  - noun: airfield
    plural: airfields
    names: ["{} Field", "{} Aerodrome", "{} Downs", "{} Air Park"]
    columns:
    - *place
    - {label: runway length, range: [400, 2600], unit: metres,
       phrases: ["has a runway of {}", "gives pilots {} to land in"]}
    - *owner
    - {label: year of opening, years: [0, 6], phrases: ["opened in {}", "saw its first landing in {}"]}
    - {label: number of hangars, range: [2, 16], phrases: ["has {} hangars", "shelters its machines in {} hangars"]}
    - {label: surface, choices: [turf, cinders, concrete, asphalt],
       phrases: ["is surfaced with {}", "has a strip of {}"]}
    asides:
    - Hares race the machines at dawn.
    - The windsock is patched every winter.
    - Tea is served in the watch office.
    - Crowds line the hedge on fine days.
  - noun: airship
    plural: airships
    names: ["{} Cloud", "{} Voyager", "Silver {}", "{} Zephyr"]
    columns:
    - {label: home field, to: airfield, phrases: ["was based at {}", "flew out of {}"]}
    - {label: hull length, range: [45, 240], unit: metres, phrases: ["is {} from nose to tail", "has a hull of {}"]}
    - {label: first pilot, to: person, phrases: ["was first flown by {}", "had {} as its first pilot"]}
    - {label: year of first flight, years: [0, 9], phrases: ["first flew in {}", "made its maiden flight in {}"]}
    - {label: number of engines, range: [2, 8], phrases: ["is driven by {} engines", "carries {} engines"]}
    - {label: passenger capacity, range: [6, 110], phrases: ["has berths for {} passengers", "can take {} passengers"]}
    asides:
    - Its shadow used to startle cattle.
    - The dining room had wicker chairs.
    - Mooring it took the whole ground crew.
    - Souvenir spoons are still about.

- subject: archaeology
  era: [1830, 1925]
  people: [archaeologist, archaeologists]
  tables:
  - noun: dig
    plural: digs
    names: ["{} Barrow", "{} Mound", "{} Hillfort", "{} Midden"]
    columns:
    - *place
    - {label: trench depth, range: [40, 620], unit: centimetres, phrases: ["was dug to a depth of {}", "goes down {}"]}
    - {label: excavator, to: person, phrases: ["was excavated by {}", "was opened up by {}"]}
    - {label: year of excavation, years: [0, 10], phrases: ["was excavated in {}", "was first dug in {}"]}
    - {label: number of layers, range: [2, 19], phrases: ["shows {} distinct layers", "cuts through {} layers"]}
    - *patron
    asides:
    - Rabbits found the place first.
    - The notebooks are stained with mud.
    - Ploughmen had always avoided the spot.
    - Rain stopped work again and again.
  - noun: artefact
    plural: artefacts
    names: ["{} Cup", "{} Mask", "{} Brooch", "{} Idol", "{} Tablet"]
    columns:
    - {label: find site, to: dig, phrases: ["was unearthed at {}", "came to light at {}"]}
    - {label: weight, range: [25, 6400], unit: grams, phrases: ["weighs {}", "tips the scales at {}"]}
    - {label: restorer, to: person, phrases: ["was restored by {}", "was pieced together by {}"]}
    - {label: year of restoration, years: [1, 12], phrases: ["was restored in {}", "left the restorer's bench in {}"]}
    - {label: material, choices: [bronze, jet, amber, electrum, alabaster],
       phrases: ["is made of {}", "was fashioned from {}"]}
    - {label: number of fragments, range: [2, 60], phrases: ["was found in {} fragments", "was rebuilt from {} pieces"]}
    asides:
    - Its purpose is still argued over.
    - Replicas sell well.
    - It looks different by candlelight.
    - Schoolchildren like to draw it.

- subject: publishing
  era: [1750, 1920]
  people: [writer, writers]
  tables:
  - noun: press
    plural: presses
    names: ["{} Press", "{} Books", "{} Editions", "{} House"]
    columns:
    - *place
    - {label: number of compositors, range: [3, 60], phrases: ["employs {} compositors", "keeps {} compositors busy"]}
    - {label: first editor, to: person, phrases: ["had {} as its first editor", "was first edited by {}"]}
    - {label: year of first printing, years: [0, 8], phrases: ["began printing in {}", "issued its first list in {}"]}
    - {label: emblem, choices: [dolphin, kestrel, thistle, salamander, beehive],
       phrases: ["uses a {} as its emblem", "stamps its spines with a {}"]}
    - *owner
    asides:
    - The stairs are stacked with proofs.
    - Rejections were famously polite.
    - The office smells of glue.
    - A cat sleeps on the unread manuscripts.
  - noun: novel
    plural: novels
    names: ["{} Remembered", "Dear {}", "{} Abbey", "Leaving {}", "{} Days"]
    columns:
    - {label: author, to: person, phrases: ["was written by {}", "is the work of {}"]}
    - {label: page count, range: [96, 880], phrases: ["runs to {} pages", "fills {} pages"]}
    - {label: publisher, to: press, phrases: ["was published by {}", "was brought out by {}"]}
    - {label: year of publication, years: [0, 14], phrases: ["came out in {}", "was published in {}"]}
    - {label: first print run, range: [400, 22000], unit: copies,
       phrases: ["had a first printing of {}", "began with an edition of {}"]}
    - {label: setting, to: town, phrases: ["is set in {}", "takes place in {}"]}
    - {label: binding, choices: [buckram, calfskin, vellum, linen],
       phrases: ["was bound in {}", "first appeared in covers of {}"]}
    asides:
    - Readers tend to skip the sermon.
    - The dedication has never been explained.
    - Library copies fall open at the storm.
    - The manuscript was nearly left on a coach.

- subject: sport
  era: [1850, 1925]
  people: [coach, coaches]
  tables:
  - noun: ground
    plural: grounds
    names: ["{} Oval", "{} Arena", "{} Meadow", "{} Stadium"]
    columns:
    - *place
    - {label: seated capacity, range: [300, 18000], unit: spectators, phrases: ["seats {}", "has benches for {}"]}
    - *owner
    - {label: year of opening, years: [0, 8], phrases: ["opened in {}", "held its first match in {}"]}
    - {label: standing capacity, range: [500, 26000], unit: spectators,
       phrases: ["has standing room for {}", "lets {} stand"]}
    - {label: total capacity, of: [seated capacity, standing capacity], unit: spectators,
       phrases: ["holds {} in all", "is full with {}"]}
    asides:
    - The pitch slopes towards the river end.
    - The pies have a following of their own.
    - Boys watch for free from a wall.
    - The clock has always run slow.
  - noun: club
    plural: clubs
    names: ["{} Rovers", "{} United", "{} Athletic", "{} Harriers"]
    columns:
    - {label: home ground, to: ground, phrases: ["plays at {}", "has its home at {}"]}
    - {label: number of wins, range: [20, 640], phrases: ["has won {} matches", "counts {} victories"]}
    - {label: first coach, to: person, phrases: ["was first coached by {}", "had {} as its first coach"]}
    - {label: year of formation, years: [0, 12], phrases: ["was formed in {}", "first took the field in {}"]}
    - {label: number of defeats, range: [20, 600], phrases: ["has lost {} matches", "counts {} defeats"]}
    - {label: number of decided matches, of: [number of wins, number of defeats],
       phrases: ["has played {} matches that were not drawn", "has seen {} matches end in a win or a loss"]}
    - {label: shirt colour, choices: [claret, navy, tangerine, emerald, violet],
       phrases: ["plays in {}", "wears shirts of {}"]}
    asides:
    - The supporters' song has a rude verse.
    - Season tickets pass down in families.
    - The mascot is a bad-tempered goat.
    - Away trips begin before dawn.

- subject: spaceflight
  era: [2080, 2400]
  people: [navigator, navigators]
  tables:
  - noun: station
    plural: stations
    names: ["{} Station", "{} Ring", "{} Anchorage", "{} Relay"]
    columns:
    - {label: control centre, to: town, phrases: ["is controlled from {}", "takes its orders from {}"]}
    - {label: orbit height, range: [320, 36000], unit: kilometres, phrases: ["orbits at {}", "circles {} up"]}
    - {label: first commander, to: person, phrases: ["was first commanded by {}", "had {} as its first commander"]}
    - {label: year of assembly, years: [0, 8], phrases: ["was assembled in {}", "was first pressurised in {}"]}
    - {label: number of docks, range: [2, 30], phrases: ["has {} docks", "can berth {} craft"]}
    - {label: staple crop, choices: [algae, barley, lentils, potatoes, millet],
       phrases: ["grows {} as its staple", "feeds its crew on {}"]}
    - *owner
    asides:
    - Newcomers sleep badly for a week.
    - The viewing deck is booked far ahead.
    - Lost pens gather at the air vents.
    - Fresh fruit serves as currency.
  - noun: probe
    plural: probes
    names: ["{} Explorer", "{} Pathfinder", "{} Surveyor", "Far {}"]
    columns:
    - {label: launch site, to: station, phrases: ["was launched from {}", "departed from {}"]}
    - {label: dry mass, range: [80, 4200], unit: kilograms, phrases: ["has a dry mass of {}", "masses {} unfuelled"]}
    - {label: mission leader, to: person, phrases: ["was overseen by {}", "had {} as its mission leader"]}
    - {label: year of launch, years: [0, 12], phrases: ["was launched in {}", "began its voyage in {}"]}
    - {label: fuel load, range: [30, 3000], unit: kilograms, phrases: ["carries {} of fuel", "was fuelled with {}"]}
    - {label: launch mass, of: [dry mass, fuel load], unit: kilograms,
       phrases: ["had a launch mass of {}", "massed {} at departure"]}
    - {label: number of instruments, range: [2, 21],
       phrases: ["carries {} instruments", "studies its target with {} instruments"]}
    asides:
    - Its signal is faint but punctual.
    - The team signed the inside of a panel.
    - Its pictures hang in classrooms.
    - A spare sits in a corridor.

- subject: ocean research
  era: [2040, 2200]
  people: [oceanographer, oceanographers]
  tables:
  - noun: habitat
    plural: habitats
    names: ["{} Deep", "{} Shelf Base", "{} Reef Lab", "{} Trench Post"]
    columns:
    - {label: supply port, to: town, phrases: ["is supplied from {}", "gets its stores from {}"]}
    - {label: depth, range: [20, 2800], unit: metres, phrases: ["lies {} down", "rests under {} of water"]}
    - {label: first director, to: person, phrases: ["was first directed by {}", "had {} as its first director"]}
    - {label: year of installation, years: [0, 8], phrases: ["was installed in {}", "was lowered into place in {}"]}
    - {label: number of bunks, range: [4, 64], phrases: ["has {} bunks", "sleeps {} people"]}
    - {label: power source, choices: [tidal, geothermal, nuclear, osmotic],
       phrases: ["runs on {} power", "draws on a {} plant"]}
    - *patron
    asides:
    - An octopus visits the porthole.
    - Nothing ever quite dries.
    - Bread rises strangely there.
    - Whale song carries through the walls.
  - noun: submersible
    plural: submersibles
    names: ["{} Diver", "Little {}", "{} Ray", "{} Minnow"]
    columns:
    - {label: home base, to: habitat, phrases: ["docks at {}", "works out of {}"]}
    - {label: endurance, range: [6, 140], unit: hours, phrases: ["can stay down for {}", "carries air for {}"]}
    - {label: designer, to: person, phrases: ["was designed by {}", "came from the drawing board of {}"]}
    - {label: year of first dive, years: [0, 12], phrases: ["first dived in {}", "began its trials in {}"]}
    - {label: number of dives, range: [12, 1900], phrases: ["has made {} dives", "has logged {} descents"]}
    - {label: hull material, choices: [titanium, acrylic, ceramic, steel],
       phrases: ["has a hull of {}", "keeps the sea out with {}"]}
    asides:
    - Pilots bring an extra pair of socks.
    - The claw has been mended with tape.
    - Its lamps draw curious squid.
    - Tall passengers regret the trip.

- subject: bell founding
  era: [1560, 1800]
  people: [bell maker, bell makers]
  tables:
  - noun: belfry
    plural: belfries
    names: ["{} Tower", "{} Belfry", "{} Steeple", "{} Campanile"]
    columns:
    - *place
    - {label: number of steps, range: [48, 420], phrases: ["is climbed by {} steps", "has a stair of {} steps"]}
    - *patron
    - {label: year of completion, years: [0, 10], phrases: ["was completed in {}", "was topped out in {}"]}
    - {label: height, range: [18, 96], unit: metres, phrases: ["stands {} tall", "rises {} above its footing"]}
    - {label: roofing, choices: [slate, copper, shingles, lead], phrases: ["is roofed with {}", "has a cap of {}"]}
    asides:
    - Jackdaws have the run of the louvres.
    - The ringers' rules hang by the door.
    - The view repays the climb.
    - Masons left their marks in the stairwell.
  - noun: bell
    plural: bells
    names: ["Great {}", "Old {}", "{} Tenor", "Gentle {}"]
    columns:
    - {label: home belfry, to: belfry, phrases: ["hangs in {}", "rings from {}"]}
    - {label: weight, range: [90, 9800], unit: kilograms, phrases: ["weighs {}", "tips the scales at {}"]}
    - {label: maker, to: person, phrases: ["was cast by {}", "came from the pit of {}"]}
    - {label: year of casting, years: [0, 12], phrases: ["was cast in {}", "left the mould in {}"]}
    - {label: diameter, range: [50, 240], unit: centimetres,
       phrases: ["measures {} across the mouth", "has a mouth {} wide"]}
    - {label: duty, choices: [curfew, matins, vespers, noonday],
       phrases: ["rings the {} call", "is sounded for the {} call"]}
    - {label: year of rehanging, years: [20, 90], phrases: ["was rehung in {}", "got a new frame in {}"]}
    asides:
    - The inscription has a spelling mistake.
    - Its hum lingers in frosty air.
    - Oxen dragged it the last mile.
    - Neighbours claim not to hear it.

- subject: cheesemaking
  era: [1740, 1920]
  people: [cheesemaker, cheesemakers]
  tables:
  - noun: dairy
    plural: dairies
    names: ["{} Dairy", "{} Creamery", "{} Farm", "{} Pastures"]
    columns:
    - *place
    - {label: herd size, range: [14, 480], phrases: ["milks {} animals", "keeps a herd of {}"]}
    - {label: first manager, to: person, phrases: ["was first managed by {}", "had {} as its first manager"]}
    - {label: year of opening, years: [0, 8], phrases: ["opened in {}", "filled its first vat in {}"]}
    - {label: number of cellars, range: [2, 12], phrases: ["ripens its stock in {} cellars", "has {} cellars"]}
    - *owner
    asides:
    - Work starts well before sunrise.
    - The whey goes to a neighbour's pigs.
    - Swallows nest over the churns.
    - Boots are left at the door.
  - noun: cheese
    plural: cheeses
    names: ["{} Blue", "{} Tomme", "Old {}", "{} Round"]
    columns:
    - {label: producer, to: dairy, phrases: ["is made at {}", "comes from the vats of {}"]}
    - {label: ripening time, range: [3, 110], unit: weeks, phrases: ["ripens for {}", "is left to mature for {}"]}
    - {label: creator, to: person, phrases: ["was devised by {}", "owes its recipe to {}"]}
    - {label: year of first sale, years: [0, 14], phrases: ["first went on sale in {}", "first came to market in {}"]}
    - {label: wheel weight, range: [2, 42], unit: kilograms, phrases: ["comes in wheels of {}", "weighs {} a wheel"]}
    - {label: wrapping, choices: [nettles, muslin, beeswax, bark, straw],
       phrases: ["is wrapped in {}", "travels in a coat of {}"]}
    asides:
    - It is best kept out of the bedroom.
    - Locals eat it with pickled plums.
    - The rind divides opinion.
    - Imitations are met with scorn.

- subject: canals
  era: [1720, 1830]
  people: [surveyor, surveyors]
  tables:
  - noun: canal
    plural: canals
    names: ["{} Canal", "{} Navigation", "{} Cut", "Grand {} Canal"]
    columns:
    - {label: route planner, to: person, phrases: ["was planned by {}", "follows the line chosen by {}"]}
    - {label: route length, range: [5, 210], unit: kilometres, phrases: ["runs for {}", "winds along for {}"]}
    - {label: terminus, to: town, phrases: ["ends at {}", "has its terminus at {}"]}
    - {label: year of opening, years: [0, 9], phrases: ["opened in {}", "was first filled in {}"]}
    - {label: number of locks, range: [3, 88], phrases: ["climbs through {} locks", "has {} locks"]}
    - {label: chief cargo, choices: [coal, timber, salt, grain, pottery],
       phrases: ["carried chiefly {}", "lived on its trade in {}"]}
    - *owner
    asides:
    - Tow ropes have worn grooves in the corners.
    - Anglers have the banks to themselves.
    - Skaters take over in a hard winter.
    - Kingfishers work the quiet reaches.
  - noun: bridge
    plural: bridges
    names: ["{} Bridge", "{} Viaduct", "{} Crossing", "{} Arches"]
    columns:
    - {label: waterway, to: canal, phrases: ["crosses {}", "carries a road over {}"]}
    - {label: deck length, range: [12, 340], unit: metres, phrases: ["is {} from end to end", "has a deck of {}"]}
    - {label: designer, to: person, phrases: ["was designed by {}", "came from the drawing board of {}"]}
    - {label: year of completion, years: [0, 12], phrases: ["was completed in {}", "took its first traffic in {}"]}
    - {label: number of piers, range: [2, 17], phrases: ["rests on {} piers", "stands on {} piers"]}
    - {label: building cost, range: [800, 64000], unit: crowns, phrases: ["cost {} to build", "was paid for with {}"]}
    asides:
    - The echo underneath is excellent.
    - Ferns have colonised the parapet.
    - Sweethearts carve their initials there.
    - The toll board is barely legible.
